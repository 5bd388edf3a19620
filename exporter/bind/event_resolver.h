#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bind/event_syntax.h"
#include "bind/machine.h"
#include "catalog/catalog.h"
#include "model/kernel_facts.h"
#include "model/reason.h"

namespace pmu {

// Software events, tracepoints and msr never compete for a counter, so they share one group on each CPU.
inline constexpr std::string_view kSoftwareSet = "software";

// The kernel takes tens of milliseconds to close each tracepoint, which holds up a stop or a reload.
inline constexpr size_t kMostTracepointsOfGlob = 500;

// An event on one kind of PMU.
struct BoundEvent {
  EventKey key;
  std::string name;
  std::string kind;  // The PMU without a box's number.
  PmuRole role = PmuRole::core;
  std::vector<const Pmu*> boxes;  // None for the kernel's own counts.
  Scope scope = Scope::cpu;       // The finest at which its count has a meaning.
  uint32_t counters = 0;          // From the table.
  bool always_moves = false;
  bool moves_with_work = false;
  bool may_stay_zero = false;
  std::string scale_unit;

  // Those on which any of its boxes is read.
  std::set<int> cpus() const;
};

struct Resolution {
  std::vector<BoundEvent> parts;         // The event is their sum.
  std::optional<double> retire_latency;  // In place of parts, for NAME:R.
  std::optional<Unavailable> failure;
  bool is_unknown_name = false;  // Neither this CPU's tables nor its PMUs know it.
  std::string name;              // What was not found, without terms and modifiers.
};

// Finds what an event's text means on a machine.
class EventResolver {
 public:
  // Both must outlive it.
  EventResolver(const Machine& machine, const KernelFacts& facts);

  // With a `core_pmu`, names of core events mean only that one's. Throws an InputError for bad syntax.
  Resolution resolve(const std::string& text, const std::string& core_pmu) const;

  // An event of a core PMU by its config word.
  EventCode raw_core_event(const Pmu& pmu, uint64_t config) const;

 private:
  // The boxes of one kind.
  using Boxes = std::vector<const Pmu*>;
  struct Match;

  std::vector<Match> match_text(const EventText& event, const std::string& core_pmu) const;
  std::vector<Boxes> boxes_named(const std::string& name, const std::string& core_pmu) const;
  std::vector<Match> match_name(const std::string& name, const std::string& core_pmu) const;
  std::optional<Match> match_on(const Boxes& boxes, const std::string& name) const;
  std::vector<Match> match_terms(const std::vector<Boxes>& kinds, const std::vector<Term>& terms) const;
  std::optional<std::vector<Match>> match_on_pmu(const std::string& pmu, const EventText& event,
                                                 const std::string& core_pmu) const;
  std::vector<Match> match_numbers(uint64_t type, uint64_t config, const std::string& core_pmu) const;
  bool is_libpfm_spelling(const EventText& event) const;
  std::vector<Match> match_tracepoints(const EventText& event) const;
  BoundEvent bind(const Match& match, const Modifiers& modifiers) const;
  void apply_modifiers(const Modifiers& modifiers, BoundEvent& event) const;
  Resolution explain_absence(const EventText& event) const;

  const Machine& machine_;
  const KernelFacts& facts_;
  std::vector<Boxes> kinds_;
};

// The reason and the fix for a machine whose kernel offers no core PMU.
Unavailable no_core_pmu(const Host& host);

}  // namespace pmu
