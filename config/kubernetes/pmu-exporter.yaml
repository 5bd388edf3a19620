# Generated from the chart by config/kubernetes/generate. See docs/kubernetes.md.
# chart sum: d364109aaff1170c
apiVersion: v1
kind: Namespace
metadata:
  name: pmu-exporter
  labels:
    # The baseline level allows neither CAP_PERFMON nor a mount of the node's /sys.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "pmu-exporter"
  namespace: "pmu-exporter"
  labels:
    app.kubernetes.io/name: pmu-exporter
    app.kubernetes.io/instance: "pmu-exporter"
    app.kubernetes.io/version: "0.1.0"
data:
  pmu-exporter.yaml: |
    interval: 15s
---
apiVersion: apps/v1
kind: DaemonSet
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
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pmu-exporter
        app.kubernetes.io/instance: "pmu-exporter"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostNetwork: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: pmu-exporter
          image: "pmu-exporter:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --config.file=/etc/pmu-exporter/pmu-exporter.yaml
            - --web.listen-address=:10120
            - --path.sysfs=/host/sys
          ports:
            - name: metrics
              containerPort: 10120
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - PERFMON
          # Not /-/ready, which fails on a node that can count nothing, and would halt a rollout there.
          readinessProbe:
            httpGet:
              path: /-/healthy
              port: metrics
              scheme: HTTP
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: metrics
              scheme: HTTP
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 64Mi
          volumeMounts:
            # A whole folder, since a subPath mount never changes.
            - {name: config, mountPath: /etc/pmu-exporter, readOnly: true}
            # The runtime hides the firmware's tables in the container's own /sys.
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: pause, mountPath: /run/pmu-exporter/pause, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: "pmu-exporter"
        - name: sys
          hostPath: {path: /sys, type: Directory}
        - name: pause
          hostPath: {path: /run/pmu-exporter/pause, type: DirectoryOrCreate}
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
