pmu_add_part(plan USES base catalog formula host model)
