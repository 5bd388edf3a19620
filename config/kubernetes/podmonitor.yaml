# Generated from the chart by config/kubernetes/generate. See docs/kubernetes.md.
# chart sum: d364109aaff1170c
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: "pmu-exporter"
  namespace: "pmu-exporter"
  labels:
    app.kubernetes.io/name: pmu-exporter
    app.kubernetes.io/instance: "pmu-exporter"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pmu-exporter
      app.kubernetes.io/instance: "pmu-exporter"
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      # The exporter's namespace, pod and container labels name the workload that it measured.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: pmu}
        - {action: replace, targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # In place of the pod's address, so that a rollout keeps the series.
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # Or the host's metrics, and cgroups without a name, would be billed to the exporter's own pod.
        - {action: labeldrop, regex: namespace|pod|container}
