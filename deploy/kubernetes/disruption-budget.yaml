apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shardd
  labels: {app.kubernetes.io/name: shardd}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: shardd}
