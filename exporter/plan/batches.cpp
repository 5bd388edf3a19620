#include "plan/batches.h"

#include <algorithm>
#include <limits>
#include <set>

namespace pmu {
namespace {

// The groups of one set from which a part of a formula takes all its events. Without one, each event is
// taken from all its copies.
struct CommonGroups {
  size_t set = 0;
  Turns turns;
  bool is_anchored = true;

  auto operator<=>(const CommonGroups&) const = default;
};

using MaybeCommonGroups = std::optional<CommonGroups>;

// When each event of a set is counted.
struct Timetable {
  std::vector<Turns> turns;
  std::vector<double> variances;
};

Timetable timetable_of(const CounterSet& set) {
  std::vector<Members> groups;
  groups.reserve(set.groups.size());
  for (const CounterGroup& group : set.groups) groups.push_back(group.members);
  Timetable timetable{.turns = turns_of_events(groups, set.events.size())};
  for (const Turns& turns : timetable.turns) timetable.variances.push_back(turns.variance(groups.size()));
  return timetable;
}

// The events of rotating sets below a node, while they are few enough for one group.
struct RotatingEvents {
  std::optional<size_t> set;
  std::vector<size_t> events;
  bool beyond_one_group = false;
  bool has_core_wide = false;

  void merge(const RotatingEvents& other) {
    constexpr size_t kMostInOneGroup = 32;
    beyond_one_group |= other.beyond_one_group || (set && other.set && set != other.set);
    has_core_wide |= other.has_core_wide;
    if (other.set) set = other.set;
    std::vector<size_t> both;
    std::ranges::set_union(events, other.events, std::back_inserter(both));
    beyond_one_group |= both.size() > kMostInOneGroup;
    events = beyond_one_group ? std::vector<size_t>{} : std::move(both);
  }
};

class BatchCompiler {
 public:
  BatchCompiler(const Binder& binder, const Allocation& allocation, const std::vector<Timetable>& timetables,
                const Candidate& first)
      : binder_(binder), allocation_(allocation), timetables_(timetables), places_(first.places) {
    batch_.subject = first.metric.subject;
    batch_.accumulates = first.metric.kind != SeriesKind::gauge;
    batch_.places =
        places_ != nullptr
            ? places_->labels()
            : std::make_shared<const std::vector<Labels>>(batch_.subject.has_named_rows() ? 0 : 1);
    batch_.place_of_target.resize(allocation.sets.size());
  }

  MetricBatch compile(const std::vector<size_t>& members, std::vector<Candidate>& candidates) {
    std::vector<NodeId> roots;
    for (const size_t index : members) {
      roots.push_back(candidates[index].node);
      metric_roots_.insert(candidates[index].node);
      if (candidates[index].threshold) roots.push_back(candidates[index].threshold->node);
    }
    copy_nodes(roots);
    for (const size_t index : members) {
      Candidate& candidate = candidates[index];
      BatchOutput output{.metric = index,
                         .value = copy_of(candidate.node, {}),
                         .factor = candidate.factor,
                         .excluded = candidate.excluded};
      if (candidate.threshold) output.threshold = copy_of(candidate.threshold->node, {});
      note_inputs(output, candidate);
      batch_.outputs.push_back(std::move(output));
    }
    return std::move(batch_);
  }

 private:
  // A node is copied once for each choice of groups under which some formula needs it.
  void copy_nodes(const std::vector<NodeId>& roots) {
    const Graph& source = binder_.graph();
    const std::vector<NodeId> nodes = source.reachable(roots);
    choose_common_groups(nodes);
    std::map<NodeId, std::set<MaybeCommonGroups>> needed;
    for (const NodeId root : roots) needed[root].insert(groups_in_force(root, {}));
    for (size_t left = nodes.size(); left > 0; --left) {
      const NodeId node = nodes[left - 1];
      for (const MaybeCommonGroups& common : needed[node]) {
        for (const NodeId child : source[node].children())
          needed[child].insert(groups_in_force(child, common));
      }
    }
    for (const NodeId node : nodes) {
      for (const MaybeCommonGroups& common : needed[node]) copies_[{node, common}] = copy_node(node, common);
    }
  }

  void choose_common_groups(const std::vector<NodeId>& nodes) {
    std::map<NodeId, RotatingEvents> below;
    for (const NodeId node : nodes) {
      RotatingEvents& own = below[node];
      if (const EventSlot* slot = slot_of(node); slot != nullptr && allocation_.sets[slot->set].rotates) {
        own = {.set = slot->set, .events = {slot->event}, .has_core_wide = is_core_wide(node)};
      }
      for (const NodeId child : binder_.graph()[node].children()) own.merge(below[child]);
      if (own.events.size() < 2) continue;
      const CounterSet& set = allocation_.sets[*own.set];
      const Timetable& timetable = timetables_[*own.set];
      const Variances variances = variances_of(own.events, timetable.turns, timetable.variances,
                                               set.groups.size(), !set.anchors.empty() && !own.has_core_wide);
      // A plain ratio is always taken from the moments that saw both of its inputs.
      const bool is_plain_ratio = own.events.size() == 2 && metric_roots_.contains(node);
      if (!variances.shared.empty() && (is_plain_ratio || variances.together <= variances.apart)) {
        common_groups_[node] = {*own.set, variances.shared, !own.has_core_wide};
      }
    }
  }

  MaybeCommonGroups groups_in_force(NodeId node, const MaybeCommonGroups& inherited) const {
    const auto own = common_groups_.find(node);
    return inherited || own == common_groups_.end() ? inherited : own->second;
  }

  NodeId copy_of(NodeId node, const MaybeCommonGroups& inherited) const {
    return copies_.at({node, groups_in_force(node, inherited)});
  }

  NodeId copy_node(NodeId id, const MaybeCommonGroups& common) {
    const GraphNode& node = binder_.graph()[id];
    if (node.operation == Operation::constant) return batch_.graph.constant(node.constant);
    if (node.operation == Operation::input) return copy_leaf(id, common);
    std::array<NodeId, 3> operands{};
    std::ranges::transform(node.children(), operands.begin(),
                           [&](NodeId child) { return copy_of(child, common); });
    return batch_.graph.apply(node.operation, operands);
  }

  NodeId copy_leaf(NodeId id, const MaybeCommonGroups& common) {
    const Leaf& leaf = binder_.leaf(id);
    if (leaf.kind == Leaf::Kind::duration) return add_input({.is_duration = true}, other_inputs_[leaf]);
    if (leaf.kind != Leaf::Kind::event)
      return add_input({.by_place = literal_by_place(leaf)}, other_inputs_[leaf]);
    // A threshold opens no event of its own, so one that no metric needs is undefined.
    const EventSlot* slot = slot_of(id);
    if (slot == nullptr) return batch_.graph.constant(std::numeric_limits<double>::quiet_NaN());
    map_targets(slot->set);
    // The events of common groups are all scaled alike, so that their ratios are those that were counted.
    Estimate estimate{.set = slot->set, .event = slot->event, .doubles_lone_threads = leaf.for_two_threads};
    if (common && common->set == slot->set) {
      estimate.groups = common->turns.groups();
      estimate.is_anchored = common->is_anchored;
    } else {
      estimate.groups = timetables_[slot->set].turns[slot->event].groups();
      estimate.is_anchored = !is_core_wide(id);
      const std::vector<PlannedEvent>& events = allocation_.sets[slot->set].events;
      const std::optional<size_t> anchor = events[slot->event].own_anchor;
      if (anchor && events[*anchor].is_read_for(batch_.subject)) estimate.anchor = anchor;
    }
    return add_input({.estimate = estimate}, estimate_inputs_[estimate]);
  }

  NodeId add_input(BatchInput input, std::optional<size_t>& number) {
    if (!number) {
      number = batch_.inputs.size();
      batch_.inputs.push_back(std::move(input));
    }
    return batch_.graph.input(*number);
  }

  // Anchors tell how busy one thread was, which says little about an event that counts its sibling too.
  bool is_core_wide(NodeId event) const {
    return binder_.events()[binder_.leaf(event).event].scope == Scope::core;
  }

  const EventSlot* slot_of(NodeId id) const {
    if (binder_.graph()[id].operation != Operation::input || binder_.leaf(id).kind != Leaf::Kind::event)
      return nullptr;
    const auto found = allocation_.slots.find(binder_.leaf(id).event);
    if (found == allocation_.slots.end()) return nullptr;
    const EventSlot& slot = found->second;
    return allocation_.sets[slot.set].events[slot.event].is_read_for(batch_.subject) ? &slot : nullptr;
  }

  std::vector<double> literal_by_place(const Leaf& leaf) const {
    std::vector<double> values;
    for (const Place& place : places_->all()) {
      const size_t count = leaf.kind == Leaf::Kind::cpus      ? place.counted.size()
                           : leaf.kind == Leaf::Kind::cores   ? place.cores
                           : leaf.kind == Leaf::Kind::dies    ? place.dies
                           : leaf.kind == Leaf::Kind::sockets ? place.sockets
                                                              : 0;
      values.push_back(static_cast<double>(count));
    }
    if (leaf.kind == Leaf::Kind::cpus_of_event) {
      for (const int cpu : binder_.events()[leaf.event].cpus()) {
        if (places_->around(cpu) >= 0) values[places_->around(cpu)] += 1;
      }
    }
    if (leaf.kind != Leaf::Kind::boxes_of_event) return values;
    for (const Pmu* box : binder_.events()[leaf.event].boxes) {
      std::set<int> served;
      for (const int cpu : box->cpus) served.insert(places_->around(cpu));
      served.erase(-1);
      for (const int place : served) values[place] += 1;
    }
    return values;
  }

  void map_targets(size_t set_index) {
    std::vector<int>& place_of_target = batch_.place_of_target[set_index];
    if (!place_of_target.empty() || batch_.subject.has_named_rows()) return;
    const CounterSet& set = allocation_.sets[set_index];
    for (const Target& target : set.targets) {
      const int place = places_ != nullptr ? places_->around(target.cpu) : 0;
      // In a metric of one core type, the other type's CPUs have no part, not even in the TSC.
      const bool counts = places_ == nullptr || set.role == PmuRole::shared ||
                          (place >= 0 && contains(places_->all()[place].counted, target.cpu));
      place_of_target.push_back(counts ? place : -1);
    }
  }

  void note_inputs(BatchOutput& output, Candidate& candidate) const {
    std::set<GroupRef> groups;
    for (const NodeId id : batch_.graph.reachable({&output.value, 1})) {
      if (batch_.graph[id].operation != Operation::input) continue;
      const size_t input = batch_.graph[id].operands[0];
      const std::optional<Estimate>& estimate = batch_.inputs[input].estimate;
      if (!estimate) continue;
      output.inputs.push_back(input);
      double share = 0;
      for (const size_t group : estimate->groups) {
        groups.insert({estimate->set, group});
        share += allocation_.sets[estimate->set].groups[group].share;
      }
      candidate.expected_coverage = std::min(candidate.expected_coverage, share);
    }
    candidate.groups.assign(groups.begin(), groups.end());
    candidate.metric.places = batch_.places;
  }

  const Binder& binder_;
  const Allocation& allocation_;
  const std::vector<Timetable>& timetables_;
  const Places* places_;
  MetricBatch batch_;
  std::set<NodeId> metric_roots_;
  std::map<NodeId, CommonGroups> common_groups_;
  std::map<std::pair<NodeId, MaybeCommonGroups>, NodeId> copies_;
  std::map<Estimate, std::optional<size_t>> estimate_inputs_;
  std::map<Leaf, std::optional<size_t>> other_inputs_;
};

}  // namespace

std::vector<MetricBatch> compile_batches(std::vector<Candidate>& candidates, const Binder& binder,
                                         const Allocation& allocation) {
  std::map<std::tuple<Subject, Scope, std::string, bool>, std::vector<size_t>> members_of_batch;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Candidate& candidate = candidates[index];
    if (!candidate.is_available()) continue;
    const std::string core_type = candidate.core_type != nullptr ? candidate.core_type->name : "";
    const bool accumulates = candidate.metric.kind != SeriesKind::gauge;
    members_of_batch[{candidate.metric.subject, candidate.scope, core_type, accumulates}].push_back(index);
  }
  std::vector<Timetable> timetables(allocation.sets.size());
  std::ranges::transform(allocation.sets, timetables.begin(), timetable_of);

  std::vector<MetricBatch> batches;
  batches.reserve(members_of_batch.size());
  for (const auto& [key, members] : members_of_batch) {
    batches.push_back(BatchCompiler(binder, allocation, timetables, candidates[members.front()])
                          .compile(members, candidates));
  }
  return batches;
}

}  // namespace pmu
