# The replicas only read it. Whatever publishes plugins mounts it for writing.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: banister-plugins
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
