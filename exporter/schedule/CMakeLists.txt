pmu_add_part(schedule USES catalog model)
