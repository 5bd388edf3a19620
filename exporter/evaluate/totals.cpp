#include "evaluate/totals.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pmu {
namespace {

template <typename Total>
void keep_only(const std::vector<Labels>& sorted_places, std::map<Labels, Total>& totals) {
  auto place = sorted_places.begin();
  std::erase_if(totals, [&](const auto& entry) {
    while (place != sorted_places.end() && *place < entry.first) ++place;
    return place == sorted_places.end() || *place != entry.first;
  });
}

}  // namespace

void Totals::carry_to_window_end(const Snapshot& part) {
  follow(part.table);
  for (Current& current : current_) {
    const double counted = part.values[current.value].number;
    if (std::isfinite(counted)) current.total.carried += std::max(counted, 0.0);
  }
}

void Totals::advance(Snapshot& window, double counted_seconds) {
  carry_to_window_end(window);
  for (Current& current : current_) current.total.served += std::exchange(current.total.carried, 0);
  seconds_ += counted_seconds;
  show(window);
}

void Totals::show(Snapshot& snapshot) {
  follow(snapshot.table);
  for (const Current& current : current_) snapshot.values[current.value].number = current.total.served;
  snapshot.seconds_in_totals = seconds_;
}

void Totals::drop_carried() {
  for (Current& current : current_) current.total.carried = 0;
  for (auto& [series, places] : totals_) {
    for (auto& [place, total] : places) total.carried = 0;
  }
}

void Totals::follow(const std::shared_ptr<const SeriesTable>& table) {
  if (table == table_) return;
  for (const Current& current : current_) *current.home = current.total;
  current_.clear();
  table_.reset();
  for (const Metric& metric : table->metrics) {
    if (metric.kind == SeriesKind::gauge || metric.unavailable) continue;
    std::map<Labels, Total>& totals = totals_[{metric.series, metric.labels}];
    // Named rows come and go without end, so those that are gone are forgotten. CPUs come back.
    if (metric.subject.has_named_rows()) keep_only(*metric.places, totals);
    size_t value = metric.first_value;
    auto next = totals.begin();
    for (const Labels& place : *metric.places) {
      const auto entry = totals.try_emplace(next, place);
      current_.push_back({value++, entry->second, &entry->second});
      next = std::next(entry);
    }
  }
  table_ = table;
}

}  // namespace pmu
