# The default groups for the host, and a few for each Kubernetes container and systemd service.
# With CAP_BPF beside CAP_PERFMON, the cost does not grow with their number.
cgroups:
  match:
    - kubernetes
    - system.slice/*.service
  groups: [core, cache, topdown]
