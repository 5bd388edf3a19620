pmu_add_part(model USES base)
