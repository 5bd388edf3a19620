--log.format=json:
  object present: [$]
  present string: [$.level, $.msg, $.time]
explain --groups=core,tlb,dram,TopdownL3,cpi_breakdown,tma_info_system_core_frequency:
  array present: [$.counters, '$.counters[].anchors', '$.counters[].groups', '$.counters[].groups[].events',
    '$.counters[].groups[].metrics', '$.counters[].savings', $.metrics, '$.metrics[].events', '$.metrics[].groups',
    $.permissions.capabilities, $.pmus]
  boolean present: ['$.counters[].rotates', $.cpu.smt, $.cpu.virtual_machine, $.permissions.nmi_watchdog,
    $.permissions.seccomp, $.permissions.user_namespace]
  number present: ['$.counters[].free_counters', '$.counters[].groups[].share', '$.counters[].savings[].events_saved',
    '$.counters[].savings[].groups_left', '$.counters[].targets', $.cpu.cores, $.cpu.cpus, $.cpu.numa_nodes,
    $.cpu.sockets, '$.metrics[].expected_coverage', $.permissions.descriptor_budget, $.permissions.descriptors,
    $.permissions.paranoid, '$.pmus[].boxes']
  object present: [$, '$.counters[]', '$.counters[].groups[]', '$.counters[].savings[]', $.cpu, '$.metrics[]',
    '$.metrics[].labels', '$.metrics[].unavailable', $.permissions, '$.pmus[]']
  present: [$.cgroups]
  present string: ['$.counters[].anchors[]', '$.counters[].groups[].events[]', '$.counters[].groups[].metrics[]',
    '$.counters[].groups[].name', '$.counters[].pmu', '$.counters[].savings[].drop', $.cpu.architecture,
    $.cpu.excluded_cpus, $.cpu.id, $.cpu.model_name, $.cpu.table_model, $.cpu.tables, $.cpu.vendor, '$.metrics[].corrected',
    '$.metrics[].description', '$.metrics[].events[]', '$.metrics[].formula', '$.metrics[].groups[]',
    '$.metrics[].name', '$.metrics[].scope', '$.metrics[].selected_by', '$.metrics[].series', '$.metrics[].unavailable.detail',
    '$.metrics[].unavailable.reason', '$.metrics[].vendor_formula', '$.pmus[].cpus', '$.pmus[].name',
    '$.pmus[].role']
list:
  array present: [$.groups, $.metrics, '$.metrics[].groups']
  boolean present: ['$.groups[].portable', '$.metrics[].portable']
  number present: ['$.groups[].available_metrics', '$.groups[].metrics']
  object present: [$, '$.groups[]', '$.metrics[]', '$.metrics[].unavailable']
  present: ['$.metrics[].core_type']
  present string: ['$.groups[].description', '$.groups[].name', '$.metrics[].description', '$.metrics[].groups[]',
    '$.metrics[].name', '$.metrics[].series', '$.metrics[].unavailable.detail', '$.metrics[].unavailable.reason']
list events:
  array present: [$.events]
  object present: [$, '$.events[]', '$.events[].unavailable']
  present string: ['$.events[].description', '$.events[].name', '$.events[].pmu', '$.events[].terms',
    '$.events[].unavailable.detail', '$.events[].unavailable.reason']
once --groups=core,dram -- true:
  array present: [$.metrics, $.unavailable]
  number present: ['$.metrics[].coverage', '$.metrics[].display_value', '$.metrics[].value', $.window_seconds]
  object present: [$, '$.metrics[]', '$.metrics[].labels', '$.unavailable[]', '$.unavailable[].labels']
  present: ['$.metrics[].corrected']
  present string: ['$.metrics[].display_unit', '$.metrics[].name', '$.metrics[].series', '$.unavailable[].detail',
    '$.unavailable[].name', '$.unavailable[].reason']
once --interval=100ms --groups=core,cpi_breakdown,tma_info_system_core_frequency:
  array present: [$.metrics, $.unavailable]
  number present: ['$.metrics[].coverage', '$.metrics[].display_value', '$.metrics[].value', $.window_seconds]
  object present: [$, '$.metrics[]', '$.metrics[].labels', '$.unavailable[]', '$.unavailable[].labels']
  present string: ['$.metrics[].corrected', '$.metrics[].display_unit', '$.metrics[].labels.socket', '$.metrics[].name',
    '$.metrics[].series', '$.unavailable[].detail', '$.unavailable[].name', '$.unavailable[].reason']
