default:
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
events and formulas:
  ? core= counter die= event=cycles event=instructions:u event=page-faults event=r11 event=task-clock
    l3= numa_node= pmu=cpu pmu=software socket= unit= unit=seconds
  : [pmu_event_total]
  ? event=cycles event=instructions:u event=page-faults event=r11 event=task-clock gauge metric= pmu=cpu
    pmu=software unit= unit=seconds
  : [pmu_metric_coverage_ratio]
  gauge: [pmu_custom_faults_per_second]
  gauge socket=: [pmu_custom_cpi_ratio, pmu_custom_cycles_per_cpu_per_second]
portable:
  counter: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total,
    pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_instructions_total, pmu_interconnect_transmit_bytes_total,
    pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  gauge: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction, pmu_branches_per_second,
    pmu_context_switches_per_second, pmu_cpu_frequency_hertz, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_dram_read_bytes_per_second, pmu_dram_write_bytes_per_second, pmu_dtlb_walks_per_instruction, pmu_instructions_per_cycle,
    pmu_instructions_per_second, pmu_interconnect_transmit_bytes_per_second, pmu_itlb_walks_per_instruction,
    pmu_kernel_cycles_ratio, pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction,
    pmu_major_faults_per_second, pmu_package_power_watts, pmu_page_faults_per_second, pmu_topdown_backend_bound_ratio,
    pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio, pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second,
    pmu_topdown_smt_contention_ratio]
  gauge level= name= parent=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
scope cpu:
  core= counter cpu= die= l3= numa_node= socket=: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total,
    pmu_cycles_total, pmu_instructions_total, pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  core= cpu= die= gauge l3= level= name= numa_node= parent= socket=: [pmu_breakdown_ratio]
  core= cpu= die= gauge l3= numa_node= socket=: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction,
    pmu_branches_per_second, pmu_context_switches_per_second, pmu_cpu_frequency_hertz, pmu_cpu_migrations_per_second,
    pmu_cycles_per_second, pmu_instructions_per_cycle, pmu_instructions_per_second, pmu_kernel_cycles_ratio,
    pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction, pmu_major_faults_per_second,
    pmu_page_faults_per_second, pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second, pmu_topdown_smt_contention_ratio]
  counter socket=: [pmu_dram_read_bytes_total, pmu_dram_write_bytes_total, pmu_interconnect_transmit_bytes_total]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_dram_read_bytes_per_second, pmu_dram_write_bytes_per_second, pmu_interconnect_transmit_bytes_per_second]
vendor:
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_vendor_all_l1_data_cache_fills_per_second, pmu_vendor_all_l2_cache_accesses_per_second,
    pmu_vendor_all_l2_cache_hits_per_second, pmu_vendor_all_l2_cache_misses_per_second, pmu_vendor_all_tlbs_flushed_per_second,
    pmu_vendor_backend_bound_cpu_ratio, pmu_vendor_backend_bound_memory_ratio, pmu_vendor_backend_bound_ratio,
    pmu_vendor_bad_speculation_mispredicts_ratio, pmu_vendor_bad_speculation_pipeline_restarts_ratio,
    pmu_vendor_bad_speculation_ratio, pmu_vendor_branch_misprediction_ratio, pmu_vendor_dram_read_data_for_local_processor_bytes_per_second,
    pmu_vendor_dram_read_data_for_remote_processor_bytes_per_second, pmu_vendor_dram_write_data_for_local_processor_bytes_per_second,
    pmu_vendor_dram_write_data_for_remote_processor_bytes_per_second, pmu_vendor_frontend_bound_bandwidth_ratio,
    pmu_vendor_frontend_bound_latency_ratio, pmu_vendor_frontend_bound_ratio, pmu_vendor_ic_fetch_miss_ratio,
    pmu_vendor_l1_data_cache_fills_from_different_ccx_per_second, pmu_vendor_l1_data_cache_fills_from_memory_per_second,
    pmu_vendor_l1_data_cache_fills_from_remote_node_per_second, pmu_vendor_l1_data_cache_fills_from_same_ccx_per_second,
    pmu_vendor_l1_demand_data_cache_fills_from_far_cache_per_second, pmu_vendor_l1_demand_data_cache_fills_from_far_memory_per_second,
    pmu_vendor_l1_demand_data_cache_fills_from_local_l2_per_second, pmu_vendor_l1_demand_data_cache_fills_from_near_cache_per_second,
    pmu_vendor_l1_demand_data_cache_fills_from_near_memory_per_second, pmu_vendor_l1_demand_data_cache_fills_from_same_ccx_per_second,
    pmu_vendor_l1_dtlb_misses_per_second, pmu_vendor_l1_itlb_misses_per_second, pmu_vendor_l2_cache_accesses_from_l1_dc_misses_per_second,
    pmu_vendor_l2_cache_accesses_from_l1_ic_misses_per_second, pmu_vendor_l2_cache_accesses_from_l2_hwpf_per_second,
    pmu_vendor_l2_cache_hits_from_l1_dc_miss_per_second, pmu_vendor_l2_cache_hits_from_l1_ic_miss_per_second,
    pmu_vendor_l2_cache_hits_from_l2_hwpf_per_second, pmu_vendor_l2_cache_misses_from_l1_dc_miss_per_second,
    pmu_vendor_l2_cache_misses_from_l1_ic_miss_per_second, pmu_vendor_l2_cache_misses_from_l2_hwpf_per_second,
    pmu_vendor_l2_dtlb_misses_per_second, pmu_vendor_l2_itlb_misses_per_second, pmu_vendor_l3_cache_accesses_per_second,
    pmu_vendor_l3_misses_per_second, pmu_vendor_l3_read_miss_latency_seconds, pmu_vendor_local_socket_inbound_data_to_cpu_bytes_per_second,
    pmu_vendor_local_socket_outbound_data_from_all_links_bytes_per_second, pmu_vendor_local_socket_outbound_data_from_cpu_bytes_per_second,
    pmu_vendor_local_socket_upstream_dma_read_data_bytes_per_second, pmu_vendor_local_socket_upstream_dma_write_data_bytes_per_second,
    pmu_vendor_macro_ops_dispatched_per_second, pmu_vendor_macro_ops_retired_per_second, pmu_vendor_op_cache_fetch_miss_ratio,
    pmu_vendor_remote_socket_inbound_data_to_cpu_bytes_per_second, pmu_vendor_remote_socket_outbound_data_from_cpu_bytes_per_second,
    pmu_vendor_remote_socket_upstream_dma_read_data_bytes_per_second, pmu_vendor_remote_socket_upstream_dma_write_data_bytes_per_second,
    pmu_vendor_retiring_fastpath_ratio, pmu_vendor_retiring_microcode_ratio, pmu_vendor_retiring_ratio,
    pmu_vendor_smt_contention_ratio, pmu_vendor_sse_avx_stalls_per_second, pmu_vendor_total_dispatch_slots_per_second,
    pmu_vendor_umc_activate_cmd_rate_per_memory_cycle, pmu_vendor_umc_cas_cmd_rate_per_memory_cycle, pmu_vendor_umc_cas_cmd_read_ratio,
    pmu_vendor_umc_cas_cmd_write_ratio, pmu_vendor_umc_data_bus_utilization_ratio, pmu_vendor_umc_mem_bandwidth_bytes_per_second,
    pmu_vendor_umc_mem_read_bandwidth_bytes_per_second, pmu_vendor_umc_mem_write_bandwidth_bytes_per_second,
    pmu_vendor_umc_precharge_cmd_rate_per_memory_cycle]
