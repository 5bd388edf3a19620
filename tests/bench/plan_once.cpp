// plan-once SYSFS PROCFS TABLES GROUP
// Prints the CPU seconds of planning one selection, and the number of metrics that the plan serves.

#include <err.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "plan/planner.h"
#include "sources/job.h"

int main(int count, char** arguments) {
  if (count != 5) errx(2, "usage: plan-once SYSFS PROCFS TABLES GROUP");
  const pmu::Job job{.selection = {.groups = {{.name = arguments[4]}}},
                     .roots = {.sysfs = arguments[1], .procfs = arguments[2]},
                     .tables = arguments[3]};
  const pmu::Machine machine = pmu::read_machine(job);

  const std::clock_t start = std::clock();
  const pmu::Plan plan = pmu::make_plan(job.selection, machine, {}, {});
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;

  const auto is_served = [](const pmu::PlannedMetric& planned) { return !planned.metric.unavailable; };
  fmt::print("{} {}\n", seconds, std::ranges::count_if(plan.metrics, is_served));
}
