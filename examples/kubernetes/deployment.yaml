apiVersion: apps/v1
kind: Deployment
metadata:
  name: banister
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: banister
  template:
    metadata:
      labels:
        app.kubernetes.io/name: banister
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause, the drain, and the last traces.
      terminationGracePeriodSeconds: 70
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: banister
      containers:
        - name: banister
          image: banister
          ports:
            - name: http
              containerPort: 8787
          env:
            - name: SHOP_KEY
              valueFrom:
                secretKeyRef: { name: banister, key: SHOP_KEY }
            - name: MODEL_KEY
              valueFrom:
                secretKeyRef: { name: banister, key: MODEL_KEY }
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: banister, key: DATABASE_URL }
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: http://otel-collector:4318
          # A new pod compiles its plugins before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Connections keep arriving until every node has heard that the pod is going.
            preStop:
              sleep:
                seconds: 5
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # Whole directories: a subPath mount never sees an update.
            - { name: config, mountPath: /etc/banister/config, readOnly: true }
            - { name: plugins, mountPath: /etc/banister/plugins, readOnly: true }
            - { name: cache, mountPath: /var/cache/banister }
      volumes:
        - name: config
          configMap:
            name: banister
        - name: plugins
          persistentVolumeClaim:
            claimName: banister-plugins
            readOnly: true
        # Compiled code. It is the pod's own, since whoever can write there can run native code.
        - name: cache
          emptyDir:
            sizeLimit: 2Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: banister
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: banister
