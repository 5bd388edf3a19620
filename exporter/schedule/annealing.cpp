#include "schedule/annealing.h"

#include <algorithm>
#include <cmath>

#include <map>

namespace pmu {
namespace {

// A variance so small that lowering it further is worth little.
constexpr double kNegligibleVariance = 3;

// Steps grow with the groups' places, up to a bound on the work, which counts the events looked at.
constexpr size_t kStepsPerPlace = 400;
constexpr size_t kStepsPerChoice = 50;  // For each event that may move, in each group.
constexpr size_t kMostWork = 3'000'000;
constexpr size_t kWorkOfStep = 60;
constexpr size_t kWorkOfMetric = 8;
constexpr double kFirstTemperature = 0.15;
constexpr double kLastTemperature = 0.003;

// Knuth's linear congruential generator. The standard distributions differ between libraries.
class Dice {
 public:
  size_t below(size_t bound) { return (next() * bound) >> 32; }
  double fraction() { return (static_cast<double>(next()) + 1) / 0x1p32; }

 private:
  uint64_t next() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return state_ >> 32;
  }

  uint64_t state_ = 1;
};

class Annealer {
 public:
  Annealer(const CounterModel& model, const AnnealingTask& task, std::vector<Members>& groups)
      : model_(model),
        task_(task),
        groups_(groups),
        turns_(turns_of_events(groups, model.size())),
        variances_(model.size()),
        users_(model.size()),
        is_in_base_(model.size()) {
    for (const size_t event : task.base) is_in_base_[event] = true;
    for (size_t event = 0; event < model.size(); ++event)
      variances_[event] = turns_[event].variance(groups.size());
    std::map<Demand, double> weights;
    for (const Demand& demand : task.demands) weights[demand] += 1;
    for (const auto& [demand, weight] : weights) {
      for (const size_t event : demand) users_[event].push_back(metrics_.size());
      metrics_.push_back({.events = demand, .weight = weight, .is_pair = task.pairs.contains(demand)});
      metrics_.back().cost = cost_of(metrics_.back());
    }
    std::ranges::copy_if(task.events, std::back_inserter(movable_),
                         [&](size_t event) { return !is_in_base_[event]; });
  }

  double run() {
    const size_t steps = std::min(kStepsPerPlace * groups_.size() * std::max(model_.general_counters(), 2),
                                  kStepsPerChoice * groups_.size() * movable_.size());
    for (size_t step = 0; step < steps && work_ < kMostWork; ++step) {
      const double progress = std::max(static_cast<double>(step) / static_cast<double>(steps),
                                       static_cast<double>(work_) / kMostWork);
      work_ += kWorkOfStep;
      if (propose()) judge(kFirstTemperature * std::pow(kLastTemperature / kFirstTemperature, progress));
    }
    double cost = 0;
    for (const Scored& metric : metrics_) cost += metric.cost;
    return cost;
  }

 private:
  struct Scored {
    Demand events;
    double weight = 1;
    bool is_pair = false;
    double cost = 0;
    double proposed_cost = 0;
    size_t last_proposal = 0;
  };

  struct Change {
    size_t group = 0;
    Members members;
  };

  static bool is_in(const Members& group, size_t event) {
    return std::ranges::find(group, event) != group.end();
  }

  double cost_of(const Scored& metric) const {
    const Variances variances =
        variances_of(metric.events, turns_, variances_, groups_.size(), task_.anchored);
    const double variance =
        metric.is_pair ? variances.together : std::min(variances.together, variances.apart);
    return metric.weight * std::log(kNegligibleVariance + variance);
  }

  // A random member that may leave the group; nothing stands for an empty place.
  std::optional<size_t> pick_member(size_t group) {
    const Members& members = groups_[group];
    const size_t position = dice_.below(members.size() - task_.base.size() + 1);
    size_t passed = 0;
    for (const size_t event : members) {
      if (!is_in_base_[event] && passed++ == position) return event;
    }
    return std::nullopt;
  }

  bool is_last_copy(size_t event, size_t group) const {
    Turns others = turns_[event];
    others.set(group, false);
    return others.empty();
  }

  bool add_change(size_t group, std::optional<size_t> leaving, std::optional<size_t> coming) {
    if (coming && turns_[*coming].has(group)) return false;
    std::optional<Members> members = groups_[group];
    if (leaving) std::erase(*members, *leaving);
    if (coming) members = model_.with(std::move(*members), *coming);
    if (!members || members->empty() || (!coming && !model_.is_valid_group(*members))) return false;
    changes_.push_back({group, std::move(*members)});
    return true;
  }

  // One of three moves: a copy takes a place, two events trade places, or two groups trade turns.
  bool propose() {
    changes_.clear();
    const size_t group = dice_.below(groups_.size());
    const size_t other = dice_.below(groups_.size());
    const size_t move = dice_.below(20);
    if (move < 9) {
      const std::optional<size_t> leaving = pick_member(group);
      if (leaving && is_last_copy(*leaving, group)) return false;
      return add_change(group, leaving, movable_[dice_.below(movable_.size())]);
    }
    if (group == other) return false;
    if (move < 19) {
      const std::optional<size_t> ours = pick_member(group);
      const std::optional<size_t> theirs = pick_member(other);
      return (ours || theirs) && add_change(group, ours, theirs) && add_change(other, theirs, ours);
    }
    changes_ = {{group, groups_[other]}, {other, groups_[group]}};
    return true;
  }

  // Exchanges the groups with the proposed ones, so that a second call undoes the first.
  void exchange() {
    moved_.clear();
    for (Change& change : changes_) {
      Members& members = groups_[change.group];
      for (const size_t event : members) {
        if (!is_in(change.members, event)) move(event, change.group, false);
      }
      for (const size_t event : change.members) {
        if (!turns_[event].has(change.group)) move(event, change.group, true);
      }
      members.swap(change.members);
    }
    for (const size_t event : moved_) variances_[event] = turns_[event].variance(groups_.size());
  }

  void move(size_t event, size_t group, bool counted) {
    turns_[event].set(group, counted);
    moved_.push_back(event);
  }

  void judge(double temperature) {
    exchange();
    ++proposal_;
    touched_.clear();
    double rise = 0;

    for (const size_t event : moved_) {
      for (const size_t user : users_[event]) {
        Scored& metric = metrics_[user];
        if (std::isinf(rise) || std::exchange(metric.last_proposal, proposal_) == proposal_) continue;
        metric.proposed_cost = cost_of(metric);
        rise += metric.proposed_cost - metric.cost;
        work_ += metric.events.size() + kWorkOfMetric;
        touched_.push_back(user);
      }
    }
    if (rise > -temperature * std::log(dice_.fraction())) {
      exchange();
      return;
    }
    for (const size_t user : touched_) metrics_[user].cost = metrics_[user].proposed_cost;
  }

  const CounterModel& model_;
  const AnnealingTask& task_;
  std::vector<Members>& groups_;
  std::vector<Turns> turns_;  // These four are by event.
  std::vector<double> variances_;
  std::vector<std::vector<size_t>> users_;
  std::vector<bool> is_in_base_;
  std::vector<Scored> metrics_;
  std::vector<size_t> movable_;

  Dice dice_;
  size_t work_ = 0;
  size_t proposal_ = 0;
  std::vector<Change> changes_;
  std::vector<size_t> moved_;
  std::vector<size_t> touched_;
};

}  // namespace

double anneal(const CounterModel& model, const AnnealingTask& task, std::vector<Members>& groups) {
  return Annealer(model, task, groups).run();
}

}  // namespace pmu
