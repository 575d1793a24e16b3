apiVersion: apps/v1
kind: Deployment
metadata:
  name: clawrun
spec:
  replicas: 1
  # Two pods may overlap on the volume, but a new one on another node could not attach it.
  strategy:
    type: Recreate
  template:
    spec:
      volumes:
        - name: state
          persistentVolumeClaim:
            claimName: clawrun
