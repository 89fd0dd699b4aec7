apiVersion: v1
kind: Service
metadata:
  name: shardd
  labels: {app.kubernetes.io/name: shardd}
spec:
  selector: {app.kubernetes.io/name: shardd}
  ports:
    - {name: http, port: 80, targetPort: http}
