# The exporter of compose.yaml: the default groups, and a few for each service and Docker container.
# It reloads when this file is saved.
cgroups:
  match:
    - system.slice/*.service
    - system.slice/docker-*.scope
    - docker/*
  groups: [core, cache, topdown, scheduler]
