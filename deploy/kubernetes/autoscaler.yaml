apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: shardd
  labels: {app.kubernetes.io/name: shardd}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shardd}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
