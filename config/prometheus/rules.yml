# Recording rules. The dashboards and the alerts need them.
#
# An average of ratios is wrong: an idle CPU would count as much as a busy one. So each ratio is multiplied by the
# rate that it was divided by, its weight, which gives a numerator and a denominator that can be summed over places,
# hosts and time. A weight counts only where its ratio has a value, so a host that lacks a metric dilutes nothing.
# One rule records both parts, so that no query can see a new numerator without its denominator.
groups:
  - name: pmu-exporter-hosts
    # No longer than the scrape interval, or windows would be skipped.
    interval: 15s
    rules:
      # For each host, core type and `metric`. `group without ()` turns each value into 1.
      # The weight is also summed by socket, for a ratio at the default scope when `core` has been given a finer one.
      - record: instance:pmu_ratio_part:sum
        labels: {weight: instructions}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            (
              label_replace(label_replace({__name__=~"pmu_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks|breakdown_cycles)_per_instruction"}, "metric", "$1", "__name__", "(.+)"), "part", "numerator", "", "")
              or label_replace(group without () (label_replace({__name__=~"pmu_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks|breakdown_cycles)_per_instruction"}, "metric", "$1", "__name__", "(.+)")), "part", "denominator", "", "")
            )
            * ignoring (part, metric, level, parent, name) group_left ()
            (pmu_instructions_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_instructions_per_second))
          )

      - record: instance:pmu_ratio_part:sum
        labels: {weight: cycles}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            (
              label_replace(label_replace({__name__=~"pmu_(kernel|transaction|transaction_aborted)_cycles_ratio"}, "metric", "$1", "__name__", "(.+)"), "part", "numerator", "", "")
              or label_replace(group without () (label_replace({__name__=~"pmu_(kernel|transaction|transaction_aborted)_cycles_ratio"}, "metric", "$1", "__name__", "(.+)")), "part", "denominator", "", "")
            )
            * ignoring (part, metric) group_left ()
            (pmu_cycles_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_cycles_per_second))
          )

      - record: instance:pmu_ratio_part:sum
        labels: {weight: slots}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            (
              label_replace(label_replace({__name__=~"pmu_topdown_.+_ratio"}, "metric", "$1", "__name__", "(.+)"), "part", "numerator", "", "")
              or label_replace(group without () (label_replace({__name__=~"pmu_topdown_.+_ratio"}, "metric", "$1", "__name__", "(.+)")), "part", "denominator", "", "")
            )
            * ignoring (part, metric) group_left ()
            pmu_topdown_slots_per_second
          )

      # At the scope `cpu`, some nodes of Intel's tree exist only for a core. Before Ice Lake so do the slots, and the
      # nodes that exist for a CPU are shares of its cycles.
      - record: instance:pmu_ratio_part:sum
        labels: {weight: slots, metric: pmu_breakdown_ratio}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            (
              label_replace(pmu_breakdown_ratio, "part", "numerator", "", "")
              or label_replace(group without () (pmu_breakdown_ratio), "part", "denominator", "", "")
            )
            * ignoring (part, level, parent, name) group_left ()
            (
              pmu_topdown_slots_per_second or sum without (cpu) (pmu_topdown_slots_per_second)
              or sum without (die, numa_node, l3, core, cpu) (pmu_topdown_slots_per_second)
              or pmu_cycles_per_second{cpu!=""}
            )
          )

      - record: instance:pmu_ratio_part:sum
        labels: {weight: branches, metric: pmu_branch_mispredict_ratio}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            label_replace(pmu_branch_mispredict_ratio * pmu_branches_per_second, "part", "numerator", "", "")
            or label_replace(pmu_branches_per_second and pmu_branch_mispredict_ratio, "part", "denominator", "", "")
          )

      # In the next two it is the numerator that has a series. Cycles divided by the clock are busy CPUs.
      - record: instance:pmu_ratio_part:sum
        labels: {weight: busy_cpus, metric: pmu_cpu_frequency_hertz}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            label_replace(pmu_cycles_per_second and pmu_cpu_frequency_hertz > 0, "part", "numerator", "", "")
            or label_replace(pmu_cycles_per_second / (pmu_cpu_frequency_hertz > 0), "part", "denominator", "", "")
          )

      - record: instance:pmu_ratio_part:sum
        labels: {weight: transactions}
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu) (
            pmu_transaction_cycles_ratio
            * (pmu_cycles_per_second or sum without (die, numa_node, l3, core, cpu) (pmu_cycles_per_second))
            / ignoring (part, metric) group_right ()
            (
              label_replace(group without () (label_replace({__name__=~"pmu_cycles_per_(transaction|elision)"}, "metric", "$1", "__name__", "(.+)") > 0), "part", "numerator", "", "")
              or label_replace(label_replace({__name__=~"pmu_cycles_per_(transaction|elision)"}, "metric", "$1", "__name__", "(.+)") > 0, "part", "denominator", "", "")
            )
          )

      # Ready to use. The vendors' breakdowns are left out, since each core type has a tree of its own.
      - record: instance:pmu_ratio:weighted5m
        expr: |
          sum without (core_type, weight, part) (sum_over_time(instance:pmu_ratio_part:sum{part="numerator", metric!~"pmu_breakdown_.+"}[5m]))
          /
          (sum without (core_type, weight, part) (sum_over_time(instance:pmu_ratio_part:sum{part="denominator", metric!~"pmu_breakdown_.+"}[5m])) > 0)
      - record: job:pmu_ratio:weighted5m
        expr: |
          sum by (job, metric) (sum_over_time(instance:pmu_ratio_part:sum{part="numerator", metric!~"pmu_breakdown_.+"}[5m]))
          /
          (sum by (job, metric) (sum_over_time(instance:pmu_ratio_part:sum{part="denominator", metric!~"pmu_breakdown_.+"}[5m])) > 0)

      # Instructions and cycles both have a counter, so their ratio also covers windows that no scrape saw.
      # A counter moves once a window, so its rate is exact only when divided by that of the time that it covers.
      # The sum leaves just the target's labels, whichever they are, and those are all that the divisor has.
      - record: instance:pmu_instructions:rate5m
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu, core_type) (
            rate(pmu_instructions_total[5m]) and rate(pmu_cycles_total[5m])
          )
          / (rate(pmu_window_seconds_total[5m]) > 0)
      - record: instance:pmu_cycles:rate5m
        expr: |
          sum without (socket, die, numa_node, l3, core, cpu, core_type) (
            rate(pmu_cycles_total[5m]) and rate(pmu_instructions_total[5m])
          )
          / (rate(pmu_window_seconds_total[5m]) > 0)
      - record: instance:pmu_instructions_per_cycle:ratio_rate5m
        expr: instance:pmu_instructions:rate5m / (instance:pmu_cycles:rate5m > 0)
      - record: job:pmu_instructions_per_cycle:ratio_rate5m
        expr: sum by (job) (instance:pmu_instructions:rate5m) / (sum by (job) (instance:pmu_cycles:rate5m) > 0)

  # The same parts for each container, service or job. They record nothing unless `cgroups:` is configured.
  - name: pmu-exporter-cgroups
    interval: 15s
    rules:
      - record: cgroup:pmu_ratio_part:sum
        labels: {weight: instructions}
        expr: |
          sum without (core_type) (
            (
              label_replace(label_replace({__name__=~"pmu_cgroup_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks)_per_instruction"}, "metric", "$1", "__name__", "(.+)"), "part", "numerator", "", "")
              or label_replace(group without () (label_replace({__name__=~"pmu_cgroup_(l1d_misses|l2_misses|llc_misses|branch_mispredicts|[di]tlb_walks)_per_instruction"}, "metric", "$1", "__name__", "(.+)")), "part", "denominator", "", "")
            )
            * ignoring (part, metric) group_left ()
            pmu_cgroup_instructions_per_second
          )

      - record: cgroup:pmu_ratio_part:sum
        labels: {weight: slots}
        expr: |
          sum without (core_type) (
            (
              label_replace(label_replace({__name__=~"pmu_cgroup_topdown_.+_ratio"}, "metric", "$1", "__name__", "(.+)"), "part", "numerator", "", "")
              or label_replace(group without () (label_replace({__name__=~"pmu_cgroup_topdown_.+_ratio"}, "metric", "$1", "__name__", "(.+)")), "part", "denominator", "", "")
            )
            * ignoring (part, metric) group_left ()
            pmu_cgroup_topdown_slots_per_second
          )
