# Recording rules. The dashboards and the alerts need them.
#
# An average of ratios is wrong: an idle CPU would count as much as a busy one. So each ratio is multiplied by the
# rate that it was divided by, its weight, which gives a numerator and a denominator that can be summed over places,
# hosts and time. A weight counts only where its ratio has a value, so a host that lacks a metric dilutes nothing.
groups:
  - name: pmu-exporter-hosts
    # No longer than the scrape interval, or windows would be skipped.
    interval: 15s
    rules:
      # For each host, core type and `metric`. `group without ()` turns each value into 1.
      # The `or` serves a ratio at the default scope whose weight has been given a finer one.
      - record: instance:pmu_ratio_numerator:sum
        labels: {weight: instructions}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            label_replace({__name__=~"pmu_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks|breakdown_cycles)_per_instruction"}, "metric", "$1", "__name__", "(.+)")
            * ignoring (metric, level, parent, name) group_left ()
            (pmu_instructions_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_instructions_per_second))
          )
      - record: instance:pmu_ratio_denominator:sum
        labels: {weight: instructions}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            group without () (label_replace({__name__=~"pmu_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks|breakdown_cycles)_per_instruction"}, "metric", "$1", "__name__", "(.+)"))
            * ignoring (metric, level, parent, name) group_left ()
            (pmu_instructions_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_instructions_per_second))
          )

      - record: instance:pmu_ratio_numerator:sum
        labels: {weight: slots}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            label_replace({__name__=~"pmu_(topdown_.+|breakdown)_ratio"}, "metric", "$1", "__name__", "(.+)")
            * ignoring (metric, level, parent, name) group_left ()
            (pmu_topdown_slots_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_topdown_slots_per_second))
          )
      - record: instance:pmu_ratio_denominator:sum
        labels: {weight: slots}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            group without () (label_replace({__name__=~"pmu_(topdown_.+|breakdown)_ratio"}, "metric", "$1", "__name__", "(.+)"))
            * ignoring (metric, level, parent, name) group_left ()
            (pmu_topdown_slots_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_topdown_slots_per_second))
          )

      - record: instance:pmu_ratio_numerator:sum
        labels: {weight: cycles}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            label_replace({__name__=~"pmu_(kernel|transaction|transaction_aborted)_cycles_ratio"}, "metric", "$1", "__name__", "(.+)")
            * ignoring (metric) group_left ()
            (pmu_cycles_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_cycles_per_second))
          )
      - record: instance:pmu_ratio_denominator:sum
        labels: {weight: cycles}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            group without () (label_replace({__name__=~"pmu_(kernel|transaction|transaction_aborted)_cycles_ratio"}, "metric", "$1", "__name__", "(.+)"))
            * ignoring (metric) group_left ()
            (pmu_cycles_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_cycles_per_second))
          )

      - record: instance:pmu_ratio_numerator:sum
        labels: {weight: branches, metric: pmu_branch_mispredict_ratio}
        expr: sum without (socket, die, numa_node, l3, core, cpu) (pmu_branch_mispredict_ratio * pmu_branches_per_second)
      - record: instance:pmu_ratio_denominator:sum
        labels: {weight: branches, metric: pmu_branch_mispredict_ratio}
        expr: sum without (socket, die, numa_node, l3, core, cpu) (pmu_branches_per_second and pmu_branch_mispredict_ratio)

      # In the next two pairs it is the numerator that has a series. Cycles divided by the clock are busy CPUs.
      - record: instance:pmu_ratio_numerator:sum
        labels: {weight: busy_cpus, metric: pmu_cpu_frequency_hertz}
        expr: sum without (socket, die, numa_node, l3, core, cpu) (pmu_cycles_per_second and pmu_cpu_frequency_hertz > 0)
      - record: instance:pmu_ratio_denominator:sum
        labels: {weight: busy_cpus, metric: pmu_cpu_frequency_hertz}
        expr: sum without (socket, die, numa_node, l3, core, cpu) (pmu_cycles_per_second / (pmu_cpu_frequency_hertz > 0))

      - record: instance:pmu_ratio_numerator:sum
        labels: {weight: transactions}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            pmu_transaction_cycles_ratio
            * (pmu_cycles_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_cycles_per_second))
            * ignoring (metric) group_right ()
            group without () (label_replace({__name__=~"pmu_cycles_per_(transaction|elision)"} > 0, "metric", "$1", "__name__", "(.+)"))
          )
      - record: instance:pmu_ratio_denominator:sum
        labels: {weight: transactions}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            pmu_transaction_cycles_ratio
            * (pmu_cycles_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_cycles_per_second))
            / ignoring (metric) group_right ()
            label_replace({__name__=~"pmu_cycles_per_(transaction|elision)"} > 0, "metric", "$1", "__name__", "(.+)")
          )

      # Ready to use. The vendors' breakdowns are left out, since each core type has a tree of its own.
      - record: instance:pmu_ratio:weighted5m
        expr: |
          sum without (core_type, weight) (sum_over_time(instance:pmu_ratio_numerator:sum{metric!~"pmu_breakdown_.+"}[5m]))
          /
          (sum without (core_type, weight) (sum_over_time(instance:pmu_ratio_denominator:sum{metric!~"pmu_breakdown_.+"}[5m])) > 0)
      - record: job:pmu_ratio:weighted5m
        expr: |
          sum by (job, metric) (sum_over_time(instance:pmu_ratio_numerator:sum{metric!~"pmu_breakdown_.+"}[5m]))
          /
          (sum by (job, metric) (sum_over_time(instance:pmu_ratio_denominator:sum{metric!~"pmu_breakdown_.+"}[5m])) > 0)

      # Instructions and cycles both have a counter, so their ratio also covers windows that no scrape saw.
      - record: instance:pmu_instructions:rate5m
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu, core_type) (
            rate(pmu_instructions_total[5m]) and rate(pmu_cycles_total[5m])
          )
      - record: instance:pmu_cycles:rate5m
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu, core_type) (
            rate(pmu_cycles_total[5m]) and rate(pmu_instructions_total[5m])
          )
      - record: instance:pmu_instructions_per_cycle:ratio_rate5m
        expr: instance:pmu_instructions:rate5m / (instance:pmu_cycles:rate5m > 0)
      - record: job:pmu_instructions_per_cycle:ratio_rate5m
        expr: sum by (job) (instance:pmu_instructions:rate5m) / (sum by (job) (instance:pmu_cycles:rate5m) > 0)

  # The same pairs for each container, service or job. They record nothing unless `cgroups:` is configured.
  - name: pmu-exporter-cgroups
    interval: 15s
    rules:
      - record: cgroup:pmu_ratio_numerator:sum
        labels: {weight: instructions}
        expr: |
          sum without (core_type) (
            label_replace({__name__=~"pmu_cgroup_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks)_per_instruction"}, "metric", "$1", "__name__", "(.+)")
            * ignoring (metric) group_left () pmu_cgroup_instructions_per_second
          )
      - record: cgroup:pmu_ratio_denominator:sum
        labels: {weight: instructions}
        expr: |
          sum without (core_type) (
            group without () (label_replace({__name__=~"pmu_cgroup_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks)_per_instruction"}, "metric", "$1", "__name__", "(.+)"))
            * ignoring (metric) group_left () pmu_cgroup_instructions_per_second
          )

      - record: cgroup:pmu_ratio_numerator:sum
        labels: {weight: slots}
        expr: |
          sum without (core_type) (
            label_replace({__name__=~"pmu_cgroup_topdown_.+_ratio"}, "metric", "$1", "__name__", "(.+)")
            * ignoring (metric) group_left () pmu_cgroup_topdown_slots_per_second
          )
      - record: cgroup:pmu_ratio_denominator:sum
        labels: {weight: slots}
        expr: |
          sum without (core_type) (
            group without () (label_replace({__name__=~"pmu_cgroup_topdown_.+_ratio"}, "metric", "$1", "__name__", "(.+)"))
            * ignoring (metric) group_left () pmu_cgroup_topdown_slots_per_second
          )
