# The server makes one pod of this for each session. It adds the name, the owner and the hash of the pod's key.
apiVersion: v1
kind: PodTemplate
metadata: { name: onebrowser-worker }
template:
  metadata:
    labels: { app.kubernetes.io/name: onebrowser, app.kubernetes.io/component: worker }
    annotations: { cluster-autoscaler.kubernetes.io/safe-to-evict: "false" }
  spec:
    serviceAccountName: onebrowser-worker
    automountServiceAccountToken: false
    enableServiceLinks: false
    restartPolicy: Never
    # No session lasts longer.
    activeDeadlineSeconds: 43200
    terminationGracePeriodSeconds: 5
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      seccompProfile: { type: RuntimeDefault }
    containers:
      - name: worker
        image: onebrowser
        args: [worker]
        ports: [{ name: cdp, containerPort: 9333 }]
        env:
          - { name: ONEBROWSER_WORKER_HOST, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
          # The pod is the boundary. Remove this where pods may make user namespaces, and Chromium has its sandbox too.
          - { name: ONEBROWSER_CHROME, value: chromium-headless-shell-unsandboxed }
        resources:
          requests: { cpu: 250m, memory: 512Mi }
          limits: { cpu: "2", memory: 2Gi }
        readinessProbe:
          httpGet: { path: /healthz, port: cdp }
          periodSeconds: 1
        livenessProbe:
          httpGet: { path: /healthz, port: cdp }
          timeoutSeconds: 5
          failureThreshold: 6
        # Its last words become the session's error.
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: { drop: [ALL] }
        volumeMounts: [{ name: tmp, mountPath: /tmp }]
    volumes:
      - { name: tmp, emptyDir: { sizeLimit: 4Gi } }
