apiVersion: v1
kind: Service
metadata:
  name: clawrun
spec:
  selector:
    app.kubernetes.io/name: clawrun
  ports:
    - name: http
      port: 80
      targetPort: http
