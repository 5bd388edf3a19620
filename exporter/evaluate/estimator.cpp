#include "evaluate/estimator.h"

#include <algorithm>

namespace pmu {

Estimator::Estimator(const CounterSet& set) : set_(set), first_counts_(make_reading_table(set).first_counts) {
  for (const size_t event : set.anchors) {
    Anchor& anchor = anchors_.emplace_back(Anchor{.event = event});
    for (size_t group = 0; group < set.groups.size(); ++group)
      anchor.counts.push_back(position_of(event, group));
  }
}

size_t Estimator::position_of(size_t event, size_t group) const {
  const std::vector<size_t>& members = set_.groups[group].members;
  return first_counts_[group] + (std::ranges::find(members, event) - members.begin());
}

std::vector<Estimator::Copy> Estimator::locate(const Estimate& estimate) const {
  std::vector<Copy> copies;
  copies.reserve(estimate.groups.size());
  const auto own =
      std::ranges::find_if(anchors_, [&](const Anchor& anchor) { return anchor.event == estimate.anchor; });
  uint16_t anchors = own == anchors_.end() ? UINT16_MAX : 1U << (own - anchors_.begin());
  if (!estimate.is_anchored) anchors = 0;
  for (const size_t group : estimate.groups) {
    copies.push_back(
        {static_cast<uint16_t>(group), anchors, static_cast<uint32_t>(position_of(estimate.event, group))});
  }
  return copies;
}

void Estimator::look_at(const ReadingTable& table, size_t row) {
  groups_ = table.groups_of(row);
  counts_ = table.counts_of(row, 0);
  all_running_ns_ = 0;
  for (const GroupReading& group : groups_)
    all_running_ns_ += group.valid ? static_cast<double>(group.running_ns) : 0;
  for (Anchor& anchor : anchors_) {
    double count = 0;
    for (size_t group = 0; group < groups_.size(); ++group) {
      if (groups_[group].valid) count += static_cast<double>(counts_[anchor.counts[group]]);
    }
    anchor.rate = all_running_ns_ > 0 ? count / all_running_ns_ : 0;
  }
}

// How much busier the CPU was in these groups' turns than over the whole window. Each anchor is in every
// group, so it knows both, unless it was not read.
double Estimator::activity(Copies copies, double running_ns) const {
  double sum = 0;
  int witnesses = 0;
  for (size_t index = 0; index < anchors_.size(); ++index) {
    if (((copies.front().anchors >> index) & 1) == 0) continue;
    const Anchor& anchor = anchors_[index];
    double count = 0;
    for (const Copy& copy : copies) count += static_cast<double>(counts_[anchor.counts[copy.group]]);
    if (count == 0) continue;
    sum += count / running_ns / anchor.rate;
    ++witnesses;
  }
  return witnesses == 0 ? 1 : sum / witnesses;
}

// Copies are pooled: their counts are added, and so are their running times.
Count Estimator::estimate(Copies copies) const {
  double count = 0;
  double running_ns = 0;
  double enabled_ns = 0;
  for (const Copy& copy : copies) {
    const GroupReading& group = groups_[copy.group];
    if (!group.valid) return {.reason = Reason::unreliable};
    count += static_cast<double>(counts_[copy.count]);
    running_ns += static_cast<double>(group.running_ns);
    enabled_ns += static_cast<double>(group.enabled_ns);
  }
  enabled_ns /= static_cast<double>(copies.size());
  // The times of tasks advance only while they run.
  if (enabled_ns == 0) return {};
  if (running_ns == 0) return {.coverage = 0, .reason = Reason::not_scheduled};
  const bool saw_all = copies.size() == groups_.size();
  return {.total = count * (enabled_ns / running_ns) / (saw_all ? 1 : activity(copies, running_ns)),
          .enabled_seconds = enabled_ns / 1e9,
          .coverage = std::min(running_ns / enabled_ns, 1.0)};
}

}  // namespace pmu
