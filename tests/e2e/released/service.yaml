counting:
  exit=0: [SIGTERM]
  status=200 text/html: [/]
  status=200 text/plain: [/-/healthy, /-/ready, /metrics]
  status=404 text/plain: [/pmu]
own series:
  counter: [pmu_exporter_plans_total, pmu_exporter_reopened_groups_total, pmu_exporter_windows_total,
    process_cpu_seconds_total]
  gauge: [pmu_exporter_config_last_reload_successful, pmu_exporter_event_groups, pmu_exporter_open_counters,
    pmu_exporter_paused, pmu_exporter_rotating, pmu_exporter_window_stale, pmu_window_duration_seconds,
    pmu_window_end_timestamp_seconds, process_max_fds, process_open_fds, process_resident_memory_bytes,
    process_start_time_seconds, process_virtual_memory_bytes]
  gauge metric= reason=: [pmu_metric_unavailable]
  gauge microarchitecture= model_name= vendor=: [pmu_cpu_info]
  gauge version=: [pmu_exporter_build_info]
without permission, at /pmu:
  status=200 text/html: [/]
  status=200 text/plain: [/-/healthy, /pmu]
  status=404 text/plain: [/metrics]
  status=503 text/plain: [/-/ready]
