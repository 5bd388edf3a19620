pmu_add_part(host USES base model)
