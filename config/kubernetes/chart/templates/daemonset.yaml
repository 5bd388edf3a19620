apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "pmu-exporter.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "pmu-exporter.selector" . | nindent 6 }}
  {{- with .Values.updateStrategy }}
  updateStrategy:
    type: {{ .type | default "RollingUpdate" }}
    {{- if and .rollingUpdate (ne (toString .type) "OnDelete") }}
    rollingUpdate:
      {{- toYaml .rollingUpdate | nindent 6 }}
    {{- end }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- include "pmu-exporter.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostNetwork: {{ .Values.hostNetwork }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: pmu-exporter
          image: {{ include "pmu-exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/pmu-exporter/pmu-exporter.yaml
            - --web.listen-address=:{{ int .Values.port }}
            - --path.sysfs=/host/sys
            {{- if .Values.perPod.enabled }}
            - --path.cgroupfs=/host/cgroup
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --web.config.file=/etc/pmu-exporter/web.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ int .Values.port }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - PERFMON
                {{- if and .Values.perPod.enabled .Values.perPod.bpf }}
                - BPF
                {{- end }}
                {{- if .Values.sysAdmin }}
                - SYS_ADMIN
                {{- end }}
          # Not /-/ready, which fails on a node that can count nothing, and would halt a rollout there.
          readinessProbe:
            {{- include "pmu-exporter.probe" . | nindent 12 }}
          livenessProbe:
            {{- include "pmu-exporter.probe" . | nindent 12 }}
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            # A whole folder, since a subPath mount never changes.
            - {name: config, mountPath: /etc/pmu-exporter, readOnly: true}
            # The runtime hides the firmware's tables in the container's own /sys.
            - {name: sys, mountPath: /host/sys, readOnly: true}
            {{- if .Values.pauseFolder }}
            - {name: pause, mountPath: /run/pmu-exporter/pause, readOnly: true}
            {{- end }}
            {{- if .Values.perPod.enabled }}
            - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
            # Only the names of its links are read. The logs that they point to are not mounted.
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "pmu-exporter.name" . }}
        - name: sys
          hostPath: {path: /sys, type: Directory}
        {{- if .Values.pauseFolder }}
        - name: pause
          hostPath: {path: /run/pmu-exporter/pause, type: DirectoryOrCreate}
        {{- end }}
        {{- if .Values.perPod.enabled }}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: container-names
          hostPath: {path: /var/log/containers, type: Directory}
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
        {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "affinity" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
