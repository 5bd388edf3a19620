#include "sources/witnesses.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "bind/event_resolver.h"

namespace pmu {

void CpuWitnesses::begin_first_window(Duration now) {
  since_ = now;
  if (std::ranges::count(setup_.plan.sets, PmuRole::core, &CounterSet::role) > 0)
    idle_seconds_ = setup_.kernel.read_idle_seconds(setup_.job.roots);
}

bool CpuWitnesses::is_needed() const {
  for (const std::shared_ptr<OpenSet>& open : setup_.sets) {
    const ReadingTable& table = open->table();
    for (size_t row = 0; row < table.rows() && open->set().role == PmuRole::core; ++row) {
      if (open->set().share_kept_off(table.groups_of(row)) > kNegligibleShareKeptOff) return true;
    }
  }
  return false;
}

std::map<int, CpuWitness> CpuWitnesses::testify(Duration now) {
  std::map<int, CpuWitness> witnesses;
  was_needed_ = is_needed();
  if (!was_needed_) return witnesses;
  const double seconds = to_seconds(now - since_);
  for (const auto& [cpu, idle] : setup_.kernel.read_idle_seconds(setup_.job.roots)) {
    const auto before = idle_seconds_.find(cpu);
    if (before != idle_seconds_.end())
      witnesses[cpu] = {seconds, std::clamp(1 - (idle - before->second) / seconds, 0.0, 1.0)};
  }
  for (auto& [cpu, cycles] : cycles_) {
    cycles.group->add_to(cycles.times, {&cycles.count, 1});
    if (!cycles.times.valid || cycles.times.enabled_ns == 0) continue;
    witnesses[cpu].seconds = seconds;
    witnesses[cpu].cycles_per_second =
        1e9 * static_cast<double>(cycles.count) / static_cast<double>(cycles.times.enabled_ns);
  }
  return witnesses;
}

void CpuWitnesses::begin_window(Duration now) {
  since_ = now;
  if (!was_needed_) {
    idle_seconds_.clear();
    cycles_.clear();
    return;
  }
  idle_seconds_ = setup_.kernel.read_idle_seconds(setup_.job.roots);
  if (cycles_.empty()) open_cycle_counts();
  for (auto& [cpu, cycles] : cycles_) cycles = {std::move(cycles.group)};
}

void CpuWitnesses::open_cycle_counts() {
  const std::vector<Cpu>& cpus = setup_.machine.host.topology.cpus;
  const KernelFacts no_facts;
  const Resolution aperf = EventResolver(setup_.machine, no_facts).resolve("msr/aperf/", "");
  if (aperf.parts.empty() || setup_.plan.descriptors() + cpus.size() > setup_.job.descriptor_budget) return;
  for (const Cpu& cpu : cpus) {
    if (contains(setup_.job.selection.exclude_cpus, cpu.number)) continue;
    std::unique_ptr<OpenGroup> group =
        setup_.kernel.open_group({&aperf.parts.front().key.code, 1}, {.cpu = cpu.number});
    if (!group) continue;
    group->set_enabled(true);
    cycles_[cpu.number].group = std::move(group);
  }
}

TaskWitnesses::TaskWitnesses(const Kernel& kernel, pid_t task)
    : kernel_(kernel), before_(kernel.read_children_usage()) {
  // In user mode, which takes no privilege. Every program faults at its first instruction.
  const EventCode faults{.type = PERF_TYPE_SOFTWARE,
                         .config = {PERF_COUNT_SW_PAGE_FAULTS},
                         .exclude_kernel = true,
                         .exclude_hypervisor = true};
  page_faults_ = kernel.open_group({&faults, 1}, {.kind = Attachment::Kind::command, .owner = task});
}

std::optional<TaskWitness> TaskWitnesses::testify() {
  if (!page_faults_) return std::nullopt;
  GroupReading times;
  uint64_t faults = 0;
  page_faults_->add_to(times, {&faults, 1});
  // It is enabled by the exec, before the kernel may take it off.
  if (!times.valid || times.enabled_ns == 0) return std::nullopt;
  const ChildrenUsage after = kernel_.read_children_usage();
  const double user_seconds = after.user_seconds - before_.user_seconds;
  return TaskWitness{.accounted = {user_seconds + after.system_seconds - before_.system_seconds,
                                   after.page_faults - before_.page_faults},
                     .user_seconds = user_seconds,
                     .counted = {static_cast<double>(times.enabled_ns) / 1e9, static_cast<double>(faults)}};
}

}  // namespace pmu
