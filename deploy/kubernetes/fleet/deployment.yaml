apiVersion: apps/v1
kind: Deployment
metadata:
  name: clawrun
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: clawrun
      volumes:
        # It holds only mirrors and work trees, which are fetched again.
        - name: state
          emptyDir:
            sizeLimit: 20Gi
