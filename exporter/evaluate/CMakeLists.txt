pmu_add_part(evaluate USES formula model plan)
