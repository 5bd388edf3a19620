pmu_add_part(formula USES base)
