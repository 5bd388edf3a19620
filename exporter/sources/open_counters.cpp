#include "sources/open_counters.h"

#include <algorithm>
#include <cerrno>

#include "sources/subjects.h"

namespace pmu {

OpenCounters::OpenCounters(const Plan& plan, pid_t command)
    : plan_(plan), command_(command), open_(plan.sets.size()) {
  for (size_t set = 0; set < plan.sets.size(); ++set) {
    open_[set].resize(plan.sets[set].targets.size());
    for (size_t target = 0; target < open_[set].size(); ++target) {
      const std::optional<OpenFailure> failure = open({set, target});
      if (!failure || (failure->error == ENODEV && target > 0)) continue;
      failures_.push_back(*failure);
      break;
    }
  }
}

std::optional<OpenFailure> OpenCounters::open(const TargetRef& where) {
  const CounterSet& set = plan_.sets[where.set];
  const Target& target = set.targets[where.target];
  const Attachment attachment = target.cpu < 0 ? Attachment{Attachment::Kind::command, -1, command_}
                                               : Attachment{Attachment::Kind::cpu, target.cpu};
  std::vector<OpenGroup>& groups = open_[where.set][where.target];
  groups.reserve(set.groups.size());
  for (const CounterGroup& group : set.groups) {
    OpenGroup opened(set.codes(group, target), attachment, Start::later);
    if (opened.error() != 0) return OpenFailure{where, groups.size(), opened.error()};
    groups.push_back(std::move(opened));
    descriptors_ += group.members.size();
  }
  // Only now, since each open makes the kernel schedule the started groups anew. A command's start at its
  // exec.
  if (attachment.kind == Attachment::Kind::cpu) std::ranges::for_each(groups, &OpenGroup::start);
  return std::nullopt;
}

void OpenCounters::reopen(const TargetRef& where) {
  std::vector<OpenGroup>& groups = open_[where.set][where.target];
  for (const OpenGroup& group : groups) descriptors_ -= group.descriptors().size();
  groups.clear();
  // If it fails, the groups are not valid in the next window, and are tried again after it.
  open(where);
}

size_t OpenCounters::groups() const {
  size_t count = 0;
  for (const auto& targets : open_) {
    for (const auto& groups : targets) count += groups.size();
  }
  return count;
}

void OpenCounters::read(std::vector<ReadingTable>& tables) {
  for (size_t set = 0; set < open_.size(); ++set) {
    ReadingTable& table = tables[set];
    table.reset(open_[set].size());
    for (size_t row = 0; row < open_[set].size(); ++row) {
      std::span<uint64_t> counts = std::span(table.counts).subspan(row * table.counts_per_row);
      for (size_t group = 0; group < open_[set][row].size(); ++group) {
        table.groups[row * table.groups_per_row + group] = open_[set][row][group].read(counts);
        counts = counts.subspan(plan_.sets[set].groups[group].members.size());
      }
    }
  }
}

SharedGroups OpenCounters::share_with_cgroups() const {
  SharedGroups shared(open_.size());
  for (size_t index = 0; index < open_.size(); ++index) {
    const CounterSet& set = plan_.sets[index];
    for (size_t group = 0; group < set.groups.size(); ++group) {
      SharedGroup& own = shared[index].emplace_back();
      for (const size_t member : set.groups[group].members) {
        own.members.push_back(set.events[member].code);
        own.wanted.push_back(set.events[member].needed_by.contains(kCgroups));
      }
      for (size_t target = 0; target < set.targets.size(); ++target) {
        const std::vector<OpenGroup>& groups = open_[index][target];
        if (group < groups.size()) own.cpus.push_back({set.targets[target].cpu, groups[group].descriptors()});
      }
    }
  }
  return shared;
}

std::vector<std::vector<OpenGroup>> OpenCounters::release_software_groups() {
  const auto software = std::ranges::find(plan_.sets, PmuRole::software, &CounterSet::role);
  if (software == plan_.sets.end()) return {};
  return std::move(open_[software - plan_.sets.begin()]);
}

}  // namespace pmu
