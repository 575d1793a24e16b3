apiVersion: apps/v1
kind: Deployment
metadata:
  name: clawrun
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: clawrun
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clawrun
    spec:
      # Longer than the preStop pause, CLAWPATCH_SHUTDOWN_GRACE_MS (8 s) and the 15 s in which runs are put back.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: clawrun
          image: clawrun
          args: [serve]
          env:
            - name: CLAWPATCH_LISTEN
              value: 0.0.0.0:8080
          envFrom:
            - configMapRef:
                name: clawrun
          ports:
            - name: http
              containerPort: 8080
          # Proxies go on sending requests for some seconds after a pod is told to end.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "15"]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart cures neither a full disk nor a database that is away.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      # The volume "state" comes from the overlay.
      volumes:
        - name: tmp
          emptyDir: {}
        - name: secrets
          secret:
            secretName: clawrun
