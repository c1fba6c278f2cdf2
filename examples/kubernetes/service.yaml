apiVersion: v1
kind: Service
metadata:
  name: banister
spec:
  selector:
    app.kubernetes.io/name: banister
  ports:
    - name: http
      port: 80
      targetPort: http
