# Finds bottlenecks with each vendor's own breakdown. Every CPU takes the entries that it has.
groups:
  - core
  - topdown
  - TopdownL2      # Intel
  - PipelineL2     # AMD Zen 4 and later
  - cpi_breakdown  # POWER8 and POWER9
# A longer window gives the rotating groups more turns.
interval: 30s
