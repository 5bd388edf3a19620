# promtool test rules rules.test.yml
# The inputs are chosen so that an average of ratios would give another answer.
rule_files: [rules.yml]
evaluation_interval: 15s

tests:
  - name: sockets and hosts count by their instructions, and only where they have the metric
    interval: 15s
    input_series:
      - {series: 'pmu_instructions_per_second{job="j",instance="a",socket="0"}', values: 300x4}
      - {series: 'pmu_instructions_per_second{job="j",instance="a",socket="1"}', values: 100x4}
      - {series: 'pmu_instructions_per_second{job="j",instance="a",socket="2"}', values: 9000x4}
      - {series: 'pmu_llc_misses_per_instruction{job="j",instance="a",socket="0"}', values: 0.25x4}
      - {series: 'pmu_llc_misses_per_instruction{job="j",instance="a",socket="1"}', values: 0.75x4}
      - {series: 'pmu_instructions_per_second{job="j",instance="whole"}', values: 1200x4}
      - {series: 'pmu_llc_misses_per_instruction{job="j",instance="whole"}', values: 0.125x4}
      - {series: 'pmu_instructions_per_second{job="j",instance="lacks",socket="0"}', values: 9000x4}
    promql_expr_test:
      - expr: instance:pmu_ratio:weighted5m + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{job="j",instance="a",metric="pmu_llc_misses_per_instruction"}', value: 0.375}
          - {labels: '{job="j",instance="whole",metric="pmu_llc_misses_per_instruction"}', value: 0.125}
      - expr: job:pmu_ratio:weighted5m + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{job="j",metric="pmu_llc_misses_per_instruction"}', value: 0.1875}

  - name: a busy window counts for more than a quiet one, and one without the metric for nothing
    interval: 15s
    input_series:
      - {series: 'pmu_cycles_per_second{job="j",instance="a"}', values: 700 100 9000}
      - {series: 'pmu_kernel_cycles_ratio{job="j",instance="a"}', values: 0 1 stale}
    promql_expr_test:
      - expr: instance:pmu_ratio:weighted5m + 0
        eval_time: 30s
        exp_samples:
          - {labels: '{job="j",instance="a",metric="pmu_kernel_cycles_ratio"}', value: 0.125}

  - name: core types count by their slots, and keep their own breakdowns
    interval: 15s
    input_series:
      - {series: 'pmu_topdown_slots_per_second{instance="a",cpu="0",core_type="core"}', values: 100x4}
      - {series: 'pmu_topdown_slots_per_second{instance="a",cpu="1",core_type="core"}', values: 200x4}
      - {series: 'pmu_topdown_slots_per_second{instance="a",cpu="2",core_type="atom"}', values: 100x4}
      - {series: 'pmu_topdown_retiring_ratio{instance="a",cpu="0",core_type="core"}', values: 0.5x4}
      - {series: 'pmu_topdown_retiring_ratio{instance="a",cpu="1",core_type="core"}', values: 0.75x4}
      - {series: 'pmu_topdown_retiring_ratio{instance="a",cpu="2",core_type="atom"}', values: 0.25x4}
      - {series: 'pmu_breakdown_ratio{instance="a",cpu="0",core_type="core",level="2",parent="p",name="n"}', values: 0x4}
      - {series: 'pmu_breakdown_ratio{instance="a",cpu="1",core_type="core",level="2",parent="p",name="n"}', values: 0.75x4}
    promql_expr_test:
      - expr: instance:pmu_ratio:weighted5m + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{instance="a",metric="pmu_topdown_retiring_ratio"}', value: 0.5625}
      - expr: sum by (name, core_type) (instance:pmu_ratio_part:sum{part="numerator", level="2"} / ignoring (part) instance:pmu_ratio_part:sum{part="denominator"})
        eval_time: 1m
        exp_samples:
          - {labels: '{name="n",core_type="core"}', value: 0.5}

  - name: a weight at a finer scope is summed, and one at a coarser scope gives no value
    interval: 15s
    input_series:
      - {series: 'pmu_instructions_per_second{instance="finer",socket="0",core="0",cpu="0"}', values: 100x4}
      - {series: 'pmu_instructions_per_second{instance="finer",socket="0",core="1",cpu="1"}', values: 200x4}
      - {series: 'pmu_instructions_per_second{instance="finer",socket="1",core="2",cpu="2"}', values: 100x4}
      - {series: 'pmu_l2_misses_per_instruction{instance="finer",socket="0"}', values: 0.25x4}
      - {series: 'pmu_l2_misses_per_instruction{instance="finer",socket="1"}', values: 0.75x4}
      - {series: 'pmu_instructions_per_second{instance="coarser",socket="0"}', values: 100x4}
      - {series: 'pmu_l2_misses_per_instruction{instance="coarser",socket="0",core="0",cpu="0"}', values: 0.5x4}
    promql_expr_test:
      - expr: instance:pmu_ratio:weighted5m + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{instance="finer",metric="pmu_l2_misses_per_instruction"}', value: 0.375}

  - name: the clock counts by busy time, transactions by their number, and mispredicts by branches
    interval: 15s
    input_series:
      - {series: 'pmu_cycles_per_second{instance="a",socket="0"}', values: 3000x4}
      - {series: 'pmu_cycles_per_second{instance="a",socket="1"}', values: 3000x4}
      - {series: 'pmu_cpu_frequency_hertz{instance="a",socket="0"}', values: 3000x4}
      - {series: 'pmu_cpu_frequency_hertz{instance="a",socket="1"}', values: 1000x4}
      - {series: 'pmu_transaction_cycles_ratio{instance="a",socket="0"}', values: 0.5x4}
      - {series: 'pmu_transaction_cycles_ratio{instance="a",socket="1"}', values: 0.25x4}
      - {series: 'pmu_cycles_per_transaction{instance="a",socket="0"}', values: 100x4}
      - {series: 'pmu_cycles_per_transaction{instance="a",socket="1"}', values: 10x4}
      - {series: 'pmu_branches_per_second{instance="a",socket="0"}', values: 300x4}
      - {series: 'pmu_branches_per_second{instance="a",socket="1"}', values: 100x4}
      - {series: 'pmu_branch_mispredict_ratio{instance="a",socket="0"}', values: 0x4}
      - {series: 'pmu_branch_mispredict_ratio{instance="a",socket="1"}', values: 0.5x4}
    promql_expr_test:
      - expr: instance:pmu_ratio:weighted5m + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{instance="a",metric="pmu_cpu_frequency_hertz"}', value: 1500}
          - {labels: '{instance="a",metric="pmu_transaction_cycles_ratio"}', value: 0.375}
          - {labels: '{instance="a",metric="pmu_cycles_per_transaction"}', value: 25}
          - {labels: '{instance="a",metric="pmu_branch_mispredict_ratio"}', value: 0.125}

  - name: IPC comes from the counters, through a restart, of the hosts that have both
    interval: 15s
    input_series:
      - {series: 'pmu_instructions_total{job="j",instance="a",core_type="core"}', values: 0+900x40}
      - {series: 'pmu_cycles_total{job="j",instance="a",core_type="core"}', values: 0+300x40}
      - {series: 'pmu_instructions_total{job="j",instance="a",core_type="atom"}', values: 0+100x40}
      - {series: 'pmu_cycles_total{job="j",instance="a",core_type="atom"}', values: 0+100x40}
      - {series: 'pmu_instructions_total{job="j",instance="restarts"}', values: 0+50x30 50+50x9}
      - {series: 'pmu_cycles_total{job="j",instance="restarts"}', values: 0+100x30 100+100x9}
      - {series: 'pmu_cycles_total{job="j",instance="lacks"}', values: 0+9000x40}
      - {series: 'pmu_window_seconds_total{job="j",instance="a"}', values: 0+15x40}
      - {series: 'pmu_window_seconds_total{job="j",instance="restarts"}', values: 0+15x30 15+15x9}
      - {series: 'pmu_window_seconds_total{job="j",instance="lacks"}', values: 0+15x40}
    promql_expr_test:
      - expr: round(instance:pmu_instructions_per_cycle:ratio_rate5m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{job="j",instance="a"}', value: 2.5}
          - {labels: '{job="j",instance="restarts"}', value: 0.5}
      - expr: round(job:pmu_instructions_per_cycle:ratio_rate5m, 0.001)
        eval_time: 10m
        exp_samples:
          - {labels: '{job="j"}', value: 2.1}

  - name: rates are exact with three scrapes to two windows, from a target's start, and whatever its labels
    interval: 10s
    input_series:
      - {series: 'pmu_window_seconds_total{instance="a",zone="x"}', values: 15 15 30 45 45 60 75 75}
      - {series: 'pmu_cycles_total{instance="a",zone="x",socket="0"}', values: 150 150 300 450 450 600 750 750}
      - {series: 'pmu_cycles_total{instance="a",zone="x",socket="1"}', values: 15 15 30 45 45 60 75 75}
      - {series: 'pmu_instructions_total{instance="a",zone="x",socket="0"}', values: 300 300 600 900 900 1200 1500 1500}
      - {series: 'pmu_instructions_total{instance="a",zone="x",socket="1"}', values: 15 15 30 45 45 60 75 75}
      - {series: 'pmu_window_seconds_total{instance="a",zone="y"}', values: _x4 15 30 30 45}
      - {series: 'pmu_cycles_total{instance="a",zone="y"}', values: _x4 30 60 60 90}
      - {series: 'pmu_instructions_total{instance="a",zone="y"}', values: _x4 45 90 90 135}
      - {series: 'pmu_window_seconds_total{instance="between windows"}', values: 15x7}
      - {series: 'pmu_cycles_total{instance="between windows"}', values: 30x7}
      - {series: 'pmu_instructions_total{instance="between windows"}', values: 30x7}
    promql_expr_test:
      - expr: round(instance:pmu_cycles:rate5m, 0.001)
        eval_time: 75s
        exp_samples:
          - {labels: '{instance="a",zone="x"}', value: 11}
          - {labels: '{instance="a",zone="y"}', value: 2}
      - expr: round(instance:pmu_instructions:rate5m, 0.001)
        eval_time: 75s
        exp_samples:
          - {labels: '{instance="a",zone="x"}', value: 21}
          - {labels: '{instance="a",zone="y"}', value: 3}

  - name: an idle host has no ratio, rather than NaN
    interval: 15s
    input_series:
      - {series: 'pmu_instructions_total{instance="a"}', values: 5x4}
      - {series: 'pmu_cycles_total{instance="a"}', values: 5x4}
      - {series: 'pmu_window_seconds_total{instance="a"}', values: 0+15x4}
      - {series: 'pmu_cycles_per_second{instance="a"}', values: 0x4}
      - {series: 'pmu_kernel_cycles_ratio{instance="a"}', values: 0x4}
      - {series: 'pmu_cpu_frequency_hertz{instance="a"}', values: 0x4}
    promql_expr_test:
      - expr: '{__name__=~".+:(weighted5m|ratio_rate5m)"}'
        eval_time: 1m
        exp_samples: []

  - name: a container's core types are weighed, and it does not enter its host's ratios
    interval: 15s
    input_series:
      - {series: 'pmu_cgroup_instructions_per_second{pod="p",core_type="core"}', values: 300x4}
      - {series: 'pmu_cgroup_instructions_per_second{pod="p",core_type="atom"}', values: 100x4}
      - {series: 'pmu_cgroup_llc_misses_per_instruction{pod="p",core_type="core"}', values: 0.25x4}
      - {series: 'pmu_cgroup_llc_misses_per_instruction{pod="p",core_type="atom"}', values: 0.75x4}
      - {series: 'pmu_cgroup_topdown_slots_per_second{pod="p",core_type="core"}', values: 100x4}
      - {series: 'pmu_cgroup_topdown_slots_per_second{pod="p",core_type="atom"}', values: 900x4}
      - {series: 'pmu_cgroup_topdown_retiring_ratio{pod="p",core_type="core"}', values: 0.5x4}
    promql_expr_test:
      - expr: cgroup:pmu_ratio_part:sum{part="numerator"} / ignoring (part, weight) cgroup:pmu_ratio_part:sum{part="denominator"}
        eval_time: 1m
        exp_samples:
          - {labels: '{pod="p",metric="pmu_cgroup_llc_misses_per_instruction"}', value: 0.375}
          - {labels: '{pod="p",metric="pmu_cgroup_topdown_retiring_ratio"}', value: 0.5}
      - expr: instance:pmu_ratio_part:sum
        eval_time: 1m
        exp_samples: []
