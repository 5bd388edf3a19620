{{- if and .Values.tls.requireClientCertificate (not .Values.tls.secretName) }}
{{- fail "tls.requireClientCertificate needs tls.secretName" }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pmu-exporter.metadata" . | nindent 2 }}
data:
  pmu-exporter.yaml: |
    interval: {{ .Values.scrapeInterval }}
    {{- with .Values.config }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- if .Values.perPod.enabled }}
    cgroups:
      match: [kubernetes]
      groups: {{ toJson .Values.perPod.groups }}
      limit: {{ int .Values.perPod.limit }}
      mode: {{ if .Values.perPod.bpf }}auto{{ else }}kernel{{ end }}
    {{- end }}
  {{- if .Values.tls.secretName }}
  web.yaml: |
    tls_server_config:
      cert_file: /etc/tls/tls.crt
      key_file: /etc/tls/tls.key
      {{- if .Values.tls.requireClientCertificate }}
      client_auth_type: RequireAndVerifyClientCert
      client_ca_file: /etc/tls/ca.crt
      {{- end }}
  {{- end }}
