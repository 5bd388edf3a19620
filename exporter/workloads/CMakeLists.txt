pmu_add_part(workloads USES base model)
