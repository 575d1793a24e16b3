apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: clawrun
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
