# Receives deliveries and serves the pages. It opens no sandbox and keeps nothing on disk.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: paddock-web
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: paddock, app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/name: paddock, app.kubernetes.io/component: web}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: paddock
          args: [serve, --only, web]
          env:
            - {name: PADDOCK_CONFIG, value: /paddock/paddock.yml}
          ports:
            - {name: http, containerPort: 3000}
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 6
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 30
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /paddock, readOnly: true}
            - {name: scratch, mountPath: /var/lib/paddock}
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: paddock}
              - secret: {name: paddock}
        - name: scratch
          emptyDir: {}
---
# Point an Ingress with TLS at this. It leaves the metrics out.
apiVersion: v1
kind: Service
metadata:
  name: paddock
spec:
  selector: {app.kubernetes.io/name: paddock, app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 80, targetPort: http}
