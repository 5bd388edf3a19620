containers.yaml:
  exit=0: [check-config]
containers.yaml on amdzen4-2s:
  counter socket=: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total,
    pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_instructions_total, pmu_interconnect_transmit_bytes_total,
    pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction, pmu_branches_per_second,
    pmu_context_switches_per_second, pmu_cpu_frequency_hertz, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_dram_read_bytes_per_second, pmu_dram_write_bytes_per_second, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_interconnect_transmit_bytes_per_second, pmu_kernel_cycles_ratio, pmu_l1d_misses_per_instruction,
    pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction, pmu_major_faults_per_second, pmu_page_faults_per_second,
    pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second, pmu_topdown_smt_contention_ratio]
containers.yaml on sapphirerapids-2s:
  counter socket=: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total,
    pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_instructions_total, pmu_interconnect_receive_bytes_total,
    pmu_interconnect_transmit_bytes_total, pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction, pmu_branches_per_second,
    pmu_context_switches_per_second, pmu_cpu_frequency_hertz, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_dram_read_bytes_per_second, pmu_dram_write_bytes_per_second, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_interconnect_receive_bytes_per_second, pmu_interconnect_transmit_bytes_per_second, pmu_kernel_cycles_ratio,
    pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction, pmu_major_faults_per_second,
    pmu_page_faults_per_second, pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second]
memory.yaml:
  exit=0: [check-config]
memory.yaml on amdzen4-2s:
  counter socket=: [pmu_cycles_total, pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_instructions_total,
    pmu_interconnect_transmit_bytes_total]
  die= gauge l3= numa_node= socket=: [pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_cpu_frequency_hertz, pmu_custom_dram_read_share_ratio, pmu_cycles_per_second, pmu_dram_read_bytes_per_second,
    pmu_dram_write_bytes_per_second, pmu_dtlb_walks_per_instruction, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_interconnect_transmit_bytes_per_second, pmu_itlb_walks_per_instruction, pmu_kernel_cycles_ratio]
memory.yaml on sapphirerapids-2s:
  counter socket=: [pmu_cycles_total, pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_instructions_total,
    pmu_interconnect_receive_bytes_total, pmu_interconnect_transmit_bytes_total]
  die= gauge l3= socket=: [pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_cpu_frequency_hertz, pmu_custom_dram_read_share_ratio, pmu_cycles_per_second, pmu_dram_read_bytes_per_second,
    pmu_dram_write_bytes_per_second, pmu_dtlb_walks_per_instruction, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_interconnect_receive_bytes_per_second, pmu_interconnect_transmit_bytes_per_second, pmu_itlb_walks_per_instruction,
    pmu_kernel_cycles_ratio]
no-rotation.yaml:
  exit=0: [check-config]
no-rotation.yaml on amdzen4-2s:
  counter socket=: [pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total, pmu_instructions_total,
    pmu_major_faults_total, pmu_page_faults_total]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_context_switches_per_second, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_instructions_per_cycle, pmu_instructions_per_second, pmu_major_faults_per_second, pmu_page_faults_per_second]
no-rotation.yaml on sapphirerapids-2s:
  counter socket=: [pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total, pmu_instructions_total,
    pmu_major_faults_total, pmu_page_faults_total]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_context_switches_per_second, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_instructions_per_cycle, pmu_instructions_per_second, pmu_major_faults_per_second, pmu_page_faults_per_second]
pmu-exporter.yaml:
  exit=0: [check-config]
pmu-exporter.yaml on amdzen4-2s:
  counter socket=: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total,
    pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_instructions_total, pmu_interconnect_transmit_bytes_total,
    pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction, pmu_branches_per_second,
    pmu_context_switches_per_second, pmu_cpu_frequency_hertz, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_dram_read_bytes_per_second, pmu_dram_write_bytes_per_second, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_interconnect_transmit_bytes_per_second, pmu_kernel_cycles_ratio, pmu_l1d_misses_per_instruction,
    pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction, pmu_major_faults_per_second, pmu_page_faults_per_second,
    pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second, pmu_topdown_smt_contention_ratio]
pmu-exporter.yaml on sapphirerapids-2s:
  counter socket=: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total,
    pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_instructions_total, pmu_interconnect_receive_bytes_total,
    pmu_interconnect_transmit_bytes_total, pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction, pmu_branches_per_second,
    pmu_context_switches_per_second, pmu_cpu_frequency_hertz, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_dram_read_bytes_per_second, pmu_dram_write_bytes_per_second, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_interconnect_receive_bytes_per_second, pmu_interconnect_transmit_bytes_per_second, pmu_kernel_cycles_ratio,
    pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction, pmu_major_faults_per_second,
    pmu_page_faults_per_second, pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second]
topdown.yaml:
  exit=0: [check-config]
topdown.yaml on amdzen4-2s:
  counter socket=: [pmu_cycles_total, pmu_instructions_total, pmu_topdown_slots_total]
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_cpu_frequency_hertz, pmu_cycles_per_second, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_kernel_cycles_ratio, pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second, pmu_topdown_smt_contention_ratio, pmu_vendor_backend_bound_cpu_ratio,
    pmu_vendor_backend_bound_memory_ratio, pmu_vendor_backend_bound_ratio, pmu_vendor_bad_speculation_mispredicts_ratio,
    pmu_vendor_bad_speculation_pipeline_restarts_ratio, pmu_vendor_bad_speculation_ratio, pmu_vendor_frontend_bound_bandwidth_ratio,
    pmu_vendor_frontend_bound_latency_ratio, pmu_vendor_frontend_bound_ratio, pmu_vendor_retiring_fastpath_ratio,
    pmu_vendor_retiring_microcode_ratio, pmu_vendor_retiring_ratio]
topdown.yaml on sapphirerapids-2s:
  counter socket=: [pmu_cycles_total, pmu_instructions_total, pmu_topdown_slots_total]
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge metric= socket=: [pmu_vendor_threshold_exceeded]
  gauge socket=: [pmu_cpu_frequency_hertz, pmu_cycles_per_second, pmu_instructions_per_cycle, pmu_instructions_per_second,
    pmu_kernel_cycles_ratio, pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second, pmu_vendor_tma_backend_bound_ratio, pmu_vendor_tma_bad_speculation_ratio,
    pmu_vendor_tma_branch_mispredicts_ratio, pmu_vendor_tma_core_bound_ratio, pmu_vendor_tma_fetch_bandwidth_ratio,
    pmu_vendor_tma_fetch_latency_ratio, pmu_vendor_tma_frontend_bound_ratio, pmu_vendor_tma_heavy_operations_ratio,
    pmu_vendor_tma_light_operations_ratio, pmu_vendor_tma_machine_clears_ratio, pmu_vendor_tma_memory_bound_ratio,
    pmu_vendor_tma_retiring_ratio]
