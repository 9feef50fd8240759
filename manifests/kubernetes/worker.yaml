# Runs the sessions. Each worker keeps its mirrors, and any work that is not stored yet, on a volume.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: paddock-worker
spec:
  serviceName: paddock-worker
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: paddock, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: paddock, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      # bubblewrap makes namespaces and mounts /proc in them. That takes the unconfined profiles and
      # an unmasked /proc, which Kubernetes gives only to a pod with a user namespace of its own.
      # The node needs Linux 6.3, containerd 2.0 and runc 1.2, and the volumes need ID-mapped mounts (not NFS).
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      containers:
        - name: worker
          image: paddock
          args: [serve, --only, worker]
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
            initialDelaySeconds: 60
            timeoutSeconds: 10
          # A pod is given no control group to divide, so these bound all of its sessions together.
          # Past the memory limit all of them end, unless the kubelet has singleProcessOOMKill.
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            procMount: Unmasked
          volumeMounts:
            # Not under /etc, which sandboxes can read: Kubernetes replaces these files while they are hidden.
            - {name: config, mountPath: /paddock, readOnly: true}
            - {name: data, mountPath: /var/lib/paddock}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: paddock}
              - secret: {name: paddock}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: paddock-worker
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: paddock, app.kubernetes.io/component: worker}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
