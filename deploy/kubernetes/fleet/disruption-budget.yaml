apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: clawrun
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: clawrun
