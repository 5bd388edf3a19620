pmu_add_part(counters USES base model)
