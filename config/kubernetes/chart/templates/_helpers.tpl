{{- define "pmu-exporter.name" -}}
{{- $name := ternary .Release.Name (printf "%s-pmu-exporter" .Release.Name) (contains "pmu-exporter" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" | quote -}}
{{- end }}

{{- define "pmu-exporter.selector" -}}
app.kubernetes.io/name: pmu-exporter
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pmu-exporter.metadata" -}}
name: {{ include "pmu-exporter.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "pmu-exporter.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "pmu-exporter.image" -}}
{{- if .Values.image.digest -}}
{{ .Values.image.repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}
{{- end }}

{{/* The kubelet has no client certificate, so where one is required it can only connect. */}}
{{- define "pmu-exporter.probe" -}}
{{- if .Values.tls.requireClientCertificate -}}
tcpSocket:
  port: metrics
{{- else -}}
httpGet:
  path: /-/healthy
  port: metrics
  scheme: {{ if .Values.tls.secretName }}HTTPS{{ else }}HTTP{{ end }}
{{- end }}
timeoutSeconds: 5
{{- end }}
