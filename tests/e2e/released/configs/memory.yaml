# Follows data from the caches to DRAM and across sockets, with the cache misses of each L3 domain.
groups:
  - core
  - {name: cache, scope: l3}
  - tlb
  - dram
  - interconnect
metrics:
  - name: dram_read_share
    expr: dram_read_bytes_per_second / (dram_read_bytes_per_second + dram_write_bytes_per_second)
    unit: ratio
    help: Share of DRAM traffic that is reads.
