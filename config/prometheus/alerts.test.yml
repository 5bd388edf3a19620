# promtool test rules alerts.test.yml
rule_files: [rules.yml, alerts.yml]
evaluation_interval: 1m
group_eval_order: [pmu-exporter-hosts, pmu-exporter-cgroups, pmu-exporter-alerts]

tests:
  - name: a slow clock fires on a busy host, but not on a quiet one or on one with a single peer
    interval: 1m
    input_series:
      - {series: 'pmu_cpu_info{job="j",instance="a",vendor="v",model_name="m"}', values: 1x20}
      - {series: 'pmu_cpu_frequency_hertz{job="j",instance="a",socket="0"}', values: 3000x20}
      - {series: 'pmu_cycles_per_second{job="j",instance="a",socket="0"}', values: 24000x20}
      - {series: 'pmu_cpu_info{job="j",instance="b",vendor="v",model_name="m"}', values: 1x20}
      - {series: 'pmu_cpu_frequency_hertz{job="j",instance="b",socket="0"}', values: 3000x20}
      - {series: 'pmu_cycles_per_second{job="j",instance="b",socket="0"}', values: 24000x20}
      - {series: 'pmu_cpu_info{job="j",instance="c",vendor="v",model_name="m"}', values: 1x20}
      - {series: 'pmu_cpu_frequency_hertz{job="j",instance="c",socket="0"}', values: 3000x20}
      - {series: 'pmu_cycles_per_second{job="j",instance="c",socket="0"}', values: 24000x20}
      - {series: 'pmu_cpu_info{job="j",instance="hot",vendor="v",model_name="m"}', values: 1x20}
      - {series: 'pmu_cpu_frequency_hertz{job="j",instance="hot",socket="0"}', values: 900x20}
      - {series: 'pmu_cycles_per_second{job="j",instance="hot",socket="0"}', values: 14400x20}
      - {series: 'pmu_cpu_info{job="j",instance="quiet",vendor="v",model_name="m"}', values: 1x20}
      - {series: 'pmu_cpu_frequency_hertz{job="j",instance="quiet",socket="0"}', values: 900x20}
      - {series: 'pmu_cycles_per_second{job="j",instance="quiet",socket="0"}', values: 1800x20}
      - {series: 'pmu_cpu_info{job="j",instance="fast",vendor="v",model_name="pair"}', values: 1x20}
      - {series: 'pmu_cpu_frequency_hertz{job="j",instance="fast",socket="0"}', values: 3000x20}
      - {series: 'pmu_cycles_per_second{job="j",instance="fast",socket="0"}', values: 24000x20}
      - {series: 'pmu_cpu_info{job="j",instance="slow",vendor="v",model_name="pair"}', values: 1x20}
      - {series: 'pmu_cpu_frequency_hertz{job="j",instance="slow",socket="0"}', values: 500x20}
      - {series: 'pmu_cycles_per_second{job="j",instance="slow",socket="0"}', values: 8000x20}
    alert_rule_test:
      - {alertname: PmuHostThrottled, eval_time: 14m, exp_alerts: []}
      - alertname: PmuHostThrottled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: j, instance: hot, model_name: m, severity: critical}
            exp_annotations:
              summary: A busy host runs far below the clock of its peers.
              description: >-
                hot runs at 30% of the clock of hosts with the same CPU.
                Check its cooling, power supplies, power cap and frequency governor.

  - name: missing counters fire once for a host, and what the hardware lacks never does
    interval: 1m
    input_series:
      - {series: 'pmu_metric_unavailable{instance="a",metric="x",core_type="core",reason="permission"}', values: 1x30}
      - {series: 'pmu_metric_unavailable{instance="a",metric="y",core_type="atom",reason="permission"}', values: 1x30}
      - {series: 'pmu_metric_unavailable{instance="vm",metric="x",reason="no_pmu"}', values: 1x30}
      - {series: 'pmu_metric_unavailable{instance="arm",metric="x",reason="not_on_this_cpu"}', values: 1x30}
      - {series: 'pmu_metric_unavailable{instance="brief",metric="x",reason="not_scheduled"}', values: _x20 1x10}
    alert_rule_test:
      - alertname: PmuCountersUnavailable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, reason: permission, severity: warning}
            exp_annotations:
              summary: Metrics that the CPU has are not being counted.
              description: a lacks metrics for the reason permission. Its status page has the fix.

  - name: the exporter's own health
    interval: 1m
    input_series:
      - {series: 'up{job="monitoring/pmu-exporter",instance="down"}', values: 0x15}
      - {series: 'up{job="pmu",instance="gone"}', values: 0x15}
      - {series: 'up{job="pmu",instance="well"}', values: 1x15}
      - {series: 'up{job="node",instance="other"}', values: 0x15}
      - {series: 'pmu_exporter_window_stale{instance="stuck"}', values: 1x15}
      - {series: 'pmu_exporter_window_stale{instance="well"}', values: 0x15}
      - {series: 'pmu_exporter_config_last_reload_successful{instance="config"}', values: 0x15}
      - {series: 'pmu_exporter_config_last_reload_successful{instance="certificate"}', values: 1x15}
      - {series: 'pmu_exporter_web_config_last_reload_successful{instance="certificate"}', values: 0x15}
      - {series: 'pmu_exporter_config_last_reload_successful{instance="well"}', values: 1x15}
      - {series: 'pmu_exporter_paused{instance="forgotten"}', values: 1x360}
      - {series: 'pmu_exporter_paused{instance="resumed"}', values: 1x300 0x60}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PmuExporterDown",instance="down"}', value: 1}
          - {labels: '{alertname="PmuExporterDown",instance="gone"}', value: 1}
          - {labels: '{alertname="PmuExporterStuck",instance="stuck"}', value: 1}
          - {labels: '{alertname="PmuExporterReloadFailed",instance="config"}', value: 1}
          - {labels: '{alertname="PmuExporterReloadFailed",instance="certificate"}', value: 1}
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 6h
        exp_samples:
          - {labels: '{alertname="PmuExporterLeftPaused",instance="forgotten"}', value: 1}
