# Values of the pmu-exporter chart. See docs/kubernetes.md.

image:
  # Build the Dockerfile, push it to your registry, and name it here.
  repository: pmu-exporter
  tag: ""  # The chart's appVersion if empty.
  digest: ""  # sha256:..., in place of the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Both the exporter's window and the PodMonitor's interval, so that each scrape gets one new window.
scrapeInterval: 15s

# The keys of pmu-exporter.yaml, but for `interval` and `cgroups`, which scrapeInterval and perPod set.
# The pods reload a change without a restart.
config: {}
#  groups: [core, topdown, cache, dram, TopdownL2]
#  scope: numa_node

# More flags, such as --log.format=json.
extraArgs: []

# Metrics for each container, labelled with its namespace, pod and name.
perPod:
  enabled: false
  groups: [core, topdown, cache, scheduler]
  # The most containers that are counted on a node.
  limit: 1000
  # Adds CAP_BPF, with which the cost does not grow with the number of containers.
  bpf: true

# Adds CAP_SYS_ADMIN, for nodes where kernel.perf_event_paranoid is 3 or 4, as Debian and Ubuntu set it.
sysAdmin: false

# Mounts the node's /run/pmu-exporter/pause. A file there frees the counters for a profiler.
pauseFolder: true

port: 10120
# Listen on the node's addresses, for a Prometheus outside the cluster.
hostNetwork: false

tls:
  # Turns TLS on. A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes them. It can be rotated in place.
  secretName: ""
  # Admit only clients whose certificate that ca.crt has signed.
  requireClientCertificate: false

# For the Prometheus Operator.
podMonitor:
  enabled: false
  # What your Prometheus's podMonitorSelector asks for, such as `release: kube-prometheus-stack`.
  labels: {}
  # With TLS, the name in the exporter's certificate.
  serverName: pmu-exporter
  # With tls.requireClientCertificate, a Secret with the tls.crt and tls.key for Prometheus.
  clientSecretName: ""
  metricRelabelings: []

# Lets only these peers in, and nothing out.
networkPolicy:
  enabled: false
  from:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          app.kubernetes.io/name: prometheus

# There is no CPU limit, because throttling would delay the turns of the counters.
resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 256Mi

tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%
