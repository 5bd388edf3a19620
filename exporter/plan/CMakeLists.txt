pmu_add_part(plan USES bind schedule)
