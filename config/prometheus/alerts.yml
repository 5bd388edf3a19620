# Alerts. Only a throttled host is critical; the others say that a host has stopped being measured.
# There is none on IPC, cache misses or bandwidth: what is bad there depends on the workload.
groups:
  - name: pmu-exporter-alerts
    rules:
      # A quiet host may lower its clock to save power, so it must be about as busy as its peers.
      # Peers share a job, CPU model and core type. With fewer than three, their median says little.
      - record: instance:pmu_busy_cpus:avg5m
        expr: |
          sum without (metric, weight, part) (avg_over_time(instance:pmu_ratio_part:sum{part="denominator", metric="pmu_cpu_frequency_hertz"}[5m]))
          * ignoring (core_type, vendor, model_name, microarchitecture) group_left (model_name) pmu_cpu_info
      - record: instance:pmu_busy_frequency_hertz:avg5m
        expr: |
          sum without (metric, weight, part) (avg_over_time(instance:pmu_ratio_part:sum{part="numerator", metric="pmu_cpu_frequency_hertz"}[5m]))
          / ignoring (model_name) group_right () (instance:pmu_busy_cpus:avg5m > 0)
      - alert: PmuHostThrottled
        expr: |
          instance:pmu_busy_frequency_hertz:avg5m
            / on (job, model_name, core_type) group_left ()
            quantile by (job, model_name, core_type) (0.5, instance:pmu_busy_frequency_hertz:avg5m) < 0.6
          and instance:pmu_busy_cpus:avg5m >= 1
          and instance:pmu_busy_cpus:avg5m
            >= on (job, model_name, core_type) group_left ()
            0.8 * quantile by (job, model_name, core_type) (0.5, instance:pmu_busy_cpus:avg5m)
          and on (job, model_name, core_type)
            count by (job, model_name, core_type) (instance:pmu_busy_frequency_hertz:avg5m) >= 3
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A busy host runs far below the clock of its peers.
          description: >-
            {{ $labels.instance }} runs at {{ $value | humanizePercentage }} of the clock of hosts with the same CPU.
            Check its cooling, power supplies, power cap and frequency governor.

      - alert: PmuExporterDown
        expr: up{job=~"(.+/)?pmu(-exporter)?"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: pmu-exporter cannot be scraped.
          description: Prometheus's page of targets has the error for {{ $labels.instance }}.

      - alert: PmuExporterStuck
        expr: pmu_exporter_window_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: pmu-exporter answers, but has stopped measuring.
          description: No window ends on {{ $labels.instance }}. Read the exporter's log, then restart it.

      # The other reasons describe the hardware, the workload or a choice, and are normal in a mixed fleet.
      - alert: PmuCountersUnavailable
        expr: count without (metric, core_type) (pmu_metric_unavailable{reason=~"permission|not_scheduled|limit"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Metrics that the CPU has are not being counted.
          description: >-
            {{ $labels.instance }} lacks metrics for the reason {{ $labels.reason }}. Its status page has the fix.

      - alert: PmuExporterLeftPaused
        expr: pmu_exporter_paused == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: pmu-exporter has been paused for six hours.
          description: If no profiler runs on {{ $labels.instance }}, remove the file from its pause folder.

      - alert: PmuExporterReloadFailed
        expr: pmu_exporter_config_last_reload_successful == 0 or pmu_exporter_web_config_last_reload_successful == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: pmu-exporter has refused a config or a certificate.
          description: >-
            {{ $labels.instance }} keeps its old settings, and may not survive a restart. Its log has the cause.
