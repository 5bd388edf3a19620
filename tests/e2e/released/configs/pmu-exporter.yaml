# Settings of pmu-exporter. Those that are active here are the defaults, so an empty file means the same.
# Flags override this file. A running exporter reloads it when it changes, and keeps its old settings if the
# file is broken. Check it with: pmu-exporter check-config --config.file=FILE

# What to measure. `pmu-exporter list` shows what this CPU offers, and `pmu-exporter explain` what it costs.
# What a CPU lacks is reported as unavailable, so one file serves a mixed fleet. `groups: []` selects none.
groups:
  # Portable groups give the same series on every CPU.
  - core          # cycles, instructions, their ratio, the kernel's share and the clock
  - topdown       # where the pipeline's slots go
  - cache         # misses per instruction at each level
  - branch        # branches and mispredictions
  - dram          # bytes read and written
  - interconnect  # bytes between sockets
  - scheduler     # context switches, migrations and page faults; works on any Linux
  # - tlb          # page walks per instruction
  # - transaction  # Intel TSX, POWER8 and POWER9
  # - energy       # package and DRAM power; a known side channel, so it needs an interval of 1s or more
  #
  # Any group or metric that `perf stat -M` takes:
  # - TopdownL2
  # - vendor:transaction         # a portable name wins a clash; this prefix forces the vendor's
  #
  # An entry can have a scope of its own:
  # - {name: cache, scope: cpu}

# The window that each value covers, from 100ms to 24h. Make it equal to Prometheus's scrape interval.
interval: 15s

# How finely values are split: system, socket, die, numa_node, l3, core or cpu. A metric that has no meaning
# at this scope, such as DRAM traffic for one core, is published at the finest scope where it has one.
scope: socket

# CPUs on which nothing is opened or read, such as isolated ones.
# exclude_cpus: 2-7,10

# General counters that stay free for other tools, such as `perf stat COMMAND`. The default is 1, or 0 if
# vendor metrics are selected, which need the whole PMU.
# spare_counters: 1

# Raw counters in perf's -e syntax, published as pmu_event_total.
# events:
#   - UPI_DATA_BANDWIDTH_TX
#   - cpu/event=0x3c,umask=0x0/k
#   - sched:sched_switch
#   - {name: instructions, scope: cpu}

# Formulas of your own in perf's expression language, published as pmu_custom_<name>_<unit>. They can use
# events, and portable, vendor and custom metrics. Quote a formula that has a literal such as #num_cpus.
# metrics:
#   - name: ipc_from_cpi
#     expr: 1 / metric:cpi
#     unit: per_cycle                # optional
#     help: Instructions per cycle.  # optional
#     scope: system                  # optional

# Metrics for each container, service or job, published as pmu_cgroup_*. Off unless present.
# cgroups:
#   match: [kubernetes, "system.slice/*.service"]  # `kubernetes`, `slurm`, or globs below the cgroup root
#   groups: [core, scheduler]                      # as above; these are the default
#   limit: 1000                                    # the most cgroups that are followed
#   mode: auto                                     # bpf (needs CAP_BPF), kernel, or auto: bpf where it works
