---
# Generated from manifests/monitoring/scrape.yaml by `python -m tests.chart`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: berth-metrics
  labels:
    app.kubernetes.io/name: berth
spec:
  clusterIP: None
  # A replica that is out of sync is the one most worth hearing from.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: berth
  ports:
    - {name: http, port: 10262, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  endpoints:
    - port: http
      interval: 30s
      relabelings:
        # One job for each instance of Berth, so that each pool is watched by itself.
        - sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance]
          targetLabel: job
