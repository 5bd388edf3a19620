{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "pmu-exporter.metadata" . | nindent 2 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "pmu-exporter.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.scrapeInterval }}
      # The exporter's namespace, pod and container labels name the workload that it measured.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: pmu}
        - {action: replace, targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # In place of the pod's address, so that a rollout keeps the series.
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # Or the host's metrics, and cgroups without a name, would be billed to the exporter's own pod.
        - {action: labeldrop, regex: namespace|pod|container}
      {{- with .Values.podMonitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.tls.secretName }}
      scheme: https
      tlsConfig:
        serverName: {{ quote .Values.podMonitor.serverName }}
        ca:
          secret: {name: {{ quote .Values.tls.secretName }}, key: ca.crt}
        {{- if .Values.tls.requireClientCertificate }}
        {{- $client := required "tls.requireClientCertificate needs podMonitor.clientSecretName" .Values.podMonitor.clientSecretName }}
        cert:
          secret: {name: {{ quote $client }}, key: tls.crt}
        keySecret: {name: {{ quote $client }}, key: tls.key}
        {{- end }}
      {{- end }}
{{- end }}
