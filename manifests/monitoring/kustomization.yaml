# Apply it on top of the base. It needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: berth-system
resources:
  - scrape.yaml
  - alerts.yaml
# Grafana's dashboard sidecar looks for this label.
configMapGenerator:
  - name: berth-dashboard
    files: [berth.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
