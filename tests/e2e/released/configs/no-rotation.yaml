# For hosts where idle power or jitter matters. These events fit the PMU at once, so the kernel never
# rotates counters and never wakes an idle CPU to do so, and every value is an exact count.
# `pmu-exporter explain` tells whether a selection rotates.
groups:
  - instructions_per_cycle
  - cycles_per_second
  - instructions_per_second
  - scheduler
interval: 1m

# Add the isolated CPUs, which then are not even read.
# exclude_cpus: 2-7
