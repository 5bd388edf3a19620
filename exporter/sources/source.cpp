#include "sources/source.h"

#include <algorithm>

#include "sources/subjects.h"
#include "sources/witnesses.h"

namespace pmu {
namespace {

// A source that has counters of its own: the plan's sets.
class SetSource : public Source {
 public:
  explicit SetSource(const SourceSetup& setup) : setup_(setup) {
    for (const std::shared_ptr<OpenSet>& set : setup.sets) tables_.push_back(&set->table());
  }

  void read(Duration now, SourceReadings& rows) override {
    for (const std::shared_ptr<OpenSet>& set : setup_.sets) set->read(now);
    rows.subject = setup_.job.selection.subject;
    rows.tables.assign(tables_.begin(), tables_.end());
  }

  void begin_window(Duration now) override {
    for (const std::shared_ptr<OpenSet>& set : setup_.sets) set->begin_window(now);
  }

  void add_to(SamplerHealth& health) override {
    for (const std::shared_ptr<OpenSet>& set : setup_.sets) {
      health.open_counters += set->descriptors();
      health.counter_groups += set->groups();
    }
  }

 protected:
  SourceSetup setup_;
  std::vector<ReadingTable*> tables_;
};

// All that runs on the CPUs, and the hardware that they share. A row is a CPU or an uncore box.
class HostSource final : public SetSource {
 public:
  explicit HostSource(const SourceSetup& setup)
      : SetSource(setup), inspector_(setup.plan), witnesses_(setup_) {}

  void start(Duration now) override { witnesses_.begin_first_window(now); }

  void read(Duration now, SourceReadings& rows) override {
    SetSource::read(now, rows);
    rows.cpu_witnesses = witnesses_.testify(now);
  }

  void inspect(Findings& findings) override {
    CpuList gone;
    if (setup_.kernel.host_fingerprint() != setup_.machine.host.fingerprint)
      gone = compare_machines(findings);
    Inspection inspection = inspector_.inspect(tables_, std::move(gone));
    broken_ = std::move(inspection.broken);
    findings.starving = inspection.starving;
  }

  void begin_window(Duration now) override {
    inspector_.remember(tables_);
    witnesses_.begin_window(now);
    SetSource::begin_window(now);
    for (const TargetRef& broken : std::exchange(broken_, {})) {
      setup_.sets[broken.set]->reopen(broken.target);
      reopened_groups_ += setup_.plan.sets[broken.set].groups.size();
    }
  }

  void add_to(SamplerHealth& health) override {
    SetSource::add_to(health);
    health.reopened_groups += std::exchange(reopened_groups_, 0);
  }

 private:
  // Returns the CPUs that have gone offline.
  CpuList compare_machines(Findings& findings) const {
    const Topology& before = setup_.machine.host.topology;
    const Topology& after =
        findings.changed_machine.emplace(setup_.kernel.read_machine(setup_.job)).host.topology;
    findings.misses_a_cpu = std::ranges::any_of(after.cpus, [&](const Cpu& cpu) {
      return before.find(cpu.number) == nullptr && !contains(setup_.job.selection.exclude_cpus, cpu.number);
    });
    CpuList gone;
    for (const Cpu& cpu : before.cpus) {
      if (after.find(cpu.number) == nullptr) gone.push_back(cpu.number);
    }
    return gone;
  }

  Inspector inspector_;
  CpuWitnesses witnesses_;
  std::vector<TargetRef> broken_;
  uint64_t reopened_groups_ = 0;
};

// A command and its descendants, as one row.
class TaskSource final : public SetSource {
 public:
  explicit TaskSource(const SourceSetup& setup)
      : SetSource(setup), witnesses_(setup.kernel, setup.job.task) {}

  void read(Duration now, SourceReadings& rows) override {
    SetSource::read(now, rows);
    rows.task_witness = witnesses_.testify();
    for (size_t set = 0; set < tables_.size(); ++set) {
      if (setup_.plan.sets[set].own_cpus) keep_time_on_own_core_type(tables_[set]->groups);
    }
  }

 private:
  // A task's events are also enabled while it runs on the other core type, where they have nothing to count.
  // Its time on this type is that of all our groups, of which one is on at a time.
  static void keep_time_on_own_core_type(std::vector<GroupReading>& groups) {
    uint64_t running_ns = 0;
    for (const GroupReading& group : groups) running_ns += group.running_ns;
    for (GroupReading& group : groups) group.enabled_ns = std::min(group.enabled_ns, running_ns);
  }

  TaskWitnesses witnesses_;
};

}  // namespace

Sources make_sources(const SourceSetup& setup, const Sources& previous) {
  if (setup.job.selection.subject == kTasks) return {std::make_shared<TaskSource>(setup)};
  Sources sources{std::make_shared<HostSource>(setup)};
  if (!setup.job.cgroups) return sources;
  const auto kept =
      std::ranges::find_if(previous, [&](const auto& source) { return source->also_serves(setup); });
  sources.push_back(kept != previous.end() ? *kept : make_cgroup_source(setup));
  return sources;
}

}  // namespace pmu
