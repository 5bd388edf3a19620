{{- if .Values.networkPolicy.enabled -}}
{{- if .Values.hostNetwork }}
{{- fail "networkPolicy.enabled would have no effect with hostNetwork; use tls.requireClientCertificate" }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pmu-exporter.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pmu-exporter.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: {{ int .Values.port }}, protocol: TCP}
      from:
        {{- toYaml .Values.networkPolicy.from | nindent 8 }}
{{- end }}
