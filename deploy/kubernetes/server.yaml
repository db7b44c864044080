apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: onebrowser-state }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata: { name: onebrowser }
spec:
  selector: { app.kubernetes.io/name: onebrowser, app.kubernetes.io/component: server }
  ports: [{ name: http, port: 7411, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: onebrowser }
spec:
  # One server owns the state folder.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: onebrowser, app.kubernetes.io/component: server }
  template:
    metadata:
      labels: { app.kubernetes.io/name: onebrowser, app.kubernetes.io/component: server }
    spec:
      serviceAccountName: onebrowser
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: server
          image: onebrowser
          args: [serve, --host, 0.0.0.0, --port, "7411"]
          ports: [{ name: http, containerPort: 7411 }]
          env:
            - { name: ONEBROWSER_PROVIDER, value: kubernetes }
            - { name: ONEBROWSER_WORKER_TEMPLATE, value: onebrowser-worker }
            - { name: ONEBROWSER_WARM_WORKERS, value: "2" }
            # The workers' owner.
            - { name: ONEBROWSER_POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: ONEBROWSER_POD_UID, valueFrom: { fieldRef: { fieldPath: metadata.uid } } }
          # Such as ONEBROWSER_VAULT_KEY and ANTHROPIC_API_KEY.
          envFrom: [{ secretRef: { name: onebrowser, optional: true } }]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { cpu: "2", memory: 2Gi }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /state }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: state, persistentVolumeClaim: { claimName: onebrowser-state } }
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
