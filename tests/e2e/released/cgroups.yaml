explain:
  array present: [$.cgroups.match]
  number present: [$.cgroups.found, $.cgroups.limit]
  object present: [$.cgroups]
  present string: [$.cgroups.detail, '$.cgroups.match[]', $.cgroups.mode]
once:
  array present: [$.metrics]
  number present: ['$.metrics[].coverage', '$.metrics[].display_value', '$.metrics[].value']
  object present: ['$.metrics[]', '$.metrics[].labels']
  present: ['$.metrics[].corrected']
  present string: ['$.metrics[].display_unit', '$.metrics[].labels.cgroup', '$.metrics[].labels.container',
    '$.metrics[].labels.namespace', '$.metrics[].labels.pod', '$.metrics[].labels.slurm_job', '$.metrics[].name',
    '$.metrics[].series']
series:
  cgroup= container= counter namespace= pod= slurm_job=: [pmu_cgroup_context_switches_total, pmu_cgroup_cpu_migrations_total,
    pmu_cgroup_major_faults_total, pmu_cgroup_page_faults_total]
  cgroup= container= gauge namespace= pod= slurm_job=: [pmu_cgroup_context_switches_per_second, pmu_cgroup_cpu_migrations_per_second,
    pmu_cgroup_major_faults_per_second, pmu_cgroup_page_faults_per_second]
  gauge: [pmu_exporter_bpf_map_bytes, pmu_exporter_cgroups_over_limit, pmu_exporter_cgroups_watched]
  gauge mode= reason=: [pmu_exporter_cgroup_mode_info]
