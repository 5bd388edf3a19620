pmu_add_part(bind USES base catalog formula host model)
