default:
  counter socket=: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total,
    pmu_instructions_total, pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction, pmu_branches_per_second,
    pmu_context_switches_per_second, pmu_cpu_migrations_per_second, pmu_cycles_per_second, pmu_instructions_per_cycle,
    pmu_instructions_per_second, pmu_kernel_cycles_ratio, pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction,
    pmu_llc_misses_per_instruction, pmu_major_faults_per_second, pmu_page_faults_per_second, pmu_topdown_backend_bound_ratio,
    pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio, pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second]
events and formulas:
  ? core= counter die= event=cycles event=instructions:u event=page-faults event=r11 event=task-clock
    l3= numa_node= pmu=armv8_pmuv3_0 pmu=software socket= unit= unit=seconds
  : [pmu_event_total]
  ? event=cycles event=instructions:u event=page-faults event=r11 event=task-clock gauge metric= pmu=armv8_pmuv3_0
    pmu=software unit= unit=seconds
  : [pmu_metric_coverage_ratio]
  gauge: [pmu_custom_faults_per_second]
  gauge socket=: [pmu_custom_cpi_ratio, pmu_custom_cycles_per_cpu_per_second]
portable:
  counter: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total, pmu_cycles_total,
    pmu_instructions_total, pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  gauge: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction, pmu_branches_per_second,
    pmu_context_switches_per_second, pmu_cpu_migrations_per_second, pmu_cycles_per_second, pmu_dtlb_walks_per_instruction,
    pmu_instructions_per_cycle, pmu_instructions_per_second, pmu_itlb_walks_per_instruction, pmu_kernel_cycles_ratio,
    pmu_l1d_misses_per_instruction, pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction, pmu_major_faults_per_second,
    pmu_page_faults_per_second, pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second]
  gauge level= name= parent=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
scope cpu:
  core= counter cpu= die= l3= numa_node= socket=: [pmu_branches_total, pmu_context_switches_total, pmu_cpu_migrations_total,
    pmu_cycles_total, pmu_instructions_total, pmu_major_faults_total, pmu_page_faults_total, pmu_topdown_slots_total]
  core= cpu= die= gauge l3= level= name= numa_node= parent= socket=: [pmu_breakdown_ratio]
  core= cpu= die= gauge l3= numa_node= socket=: [pmu_branch_mispredict_ratio, pmu_branch_mispredicts_per_instruction,
    pmu_branches_per_second, pmu_context_switches_per_second, pmu_cpu_migrations_per_second, pmu_cycles_per_second,
    pmu_instructions_per_cycle, pmu_instructions_per_second, pmu_kernel_cycles_ratio, pmu_l1d_misses_per_instruction,
    pmu_l2_misses_per_instruction, pmu_llc_misses_per_instruction, pmu_major_faults_per_second, pmu_page_faults_per_second,
    pmu_topdown_backend_bound_ratio, pmu_topdown_bad_speculation_ratio, pmu_topdown_frontend_bound_ratio,
    pmu_topdown_retiring_ratio, pmu_topdown_slots_per_second]
  gauge metric=: [pmu_metric_coverage_ratio]
vendor:
  gauge level= name= parent= socket=: [pmu_breakdown_ratio]
  gauge metric=: [pmu_metric_coverage_ratio]
  gauge socket=: [pmu_vendor_backend_bound_ratio, pmu_vendor_backend_stalled_cycles_ratio, pmu_vendor_bad_speculation_ratio,
    pmu_vendor_branch_immed_spec_rate_ratio, pmu_vendor_branch_indirect_spec_rate_ratio, pmu_vendor_branch_misprediction_ratio,
    pmu_vendor_branch_mpki_per_instruction, pmu_vendor_branch_percentage_ratio, pmu_vendor_branch_pki_per_instruction,
    pmu_vendor_branch_return_spec_rate_ratio, pmu_vendor_crypto_percentage_ratio, pmu_vendor_dtlb_mpki_per_instruction,
    pmu_vendor_dtlb_walk_ratio, pmu_vendor_frontend_bound_ratio, pmu_vendor_frontend_stalled_cycles_ratio,
    pmu_vendor_integer_dp_percentage_ratio, pmu_vendor_ipc_per_cycle, pmu_vendor_ipc_rate_ratio, pmu_vendor_itlb_mpki_per_instruction,
    pmu_vendor_itlb_walk_ratio, pmu_vendor_l1d_cache_miss_ratio, pmu_vendor_l1d_cache_mpki_per_instruction,
    pmu_vendor_l1d_tlb_miss_ratio, pmu_vendor_l1d_tlb_mpki_per_instruction, pmu_vendor_l1i_cache_miss_ratio,
    pmu_vendor_l1i_cache_mpki_per_instruction, pmu_vendor_l1i_tlb_miss_ratio, pmu_vendor_l1i_tlb_mpki_per_instruction,
    pmu_vendor_l2_cache_miss_ratio, pmu_vendor_l2_cache_mpki_per_instruction, pmu_vendor_l2_tlb_miss_ratio,
    pmu_vendor_l2_tlb_mpki_per_instruction, pmu_vendor_l3d_cache_miss_rate_ratio, pmu_vendor_l3d_cache_mpki_per_instruction,
    pmu_vendor_ll_cache_read_hit_ratio, pmu_vendor_ll_cache_read_miss_ratio, pmu_vendor_ll_cache_read_mpki_per_instruction,
    pmu_vendor_load_percentage_ratio, pmu_vendor_retired_rate_ratio, pmu_vendor_retiring_ratio, pmu_vendor_scalar_fp_percentage_ratio,
    pmu_vendor_simd_percentage_ratio, pmu_vendor_spec_ipc_per_cycle, pmu_vendor_store_percentage_ratio,
    pmu_vendor_wasted_rate_ratio]
