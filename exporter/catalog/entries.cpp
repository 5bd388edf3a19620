#include "catalog/entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace pmu {
namespace {

struct Mapping {
  std::string_view from;
  std::string_view to;
};

constexpr std::array<Mapping, 12> kPmuOfUnit{{
    {"CBO", "uncore_cbox"},
    {"SBO", "uncore_sbox"},
    {"QPI LL", "uncore_qpi"},
    {"UPI LL", "uncore_upi"},
    {"iMPH-U", "uncore_arb"},
    {"L3PMC", "amd_l3"},
    {"DFPMC", "amd_df"},
    {"UMCPMC", "amd_umc"},
    {"CPU-M-CF", "cpum_cf"},
    {"CPU-M-SF", "cpum_sf"},
    {"PAI-CRYPTO", "pai_crypto"},
    {"PAI-EXT", "pai_ext"},
}};

constexpr std::array<Mapping, 13> kTermOfKey{{
    {"UMask", "umask"},
    {"CounterMask", "cmask"},
    {"Invert", "inv"},
    {"EdgeDetect", "edge"},
    {"AnyThread", "any"},
    {"PortMask", "ch_mask"},
    {"FCMask", "fc_mask"},
    {"NodeType", "type"},
    {"RdWrMask", "rdwrmask"},
    {"EnAllCores", "enallcores"},
    {"EnAllSlices", "enallslices"},
    {"SliceId", "sliceid"},
    {"ThreadMask", "threadmask"},
}};

// Intel's tables give the events of fixed counters made-up codes, which the kernel does not take.
constexpr std::array<Mapping, 6> kTermsOfFixedEvent{{
    {"inst_retired.any", "event=0xc0"},
    {"inst_retired.any_p", "event=0xc0"},
    {"cpu_clk_unhalted.thread", "event=0x3c"},
    {"cpu_clk_unhalted.core", "event=0x3c"},
    {"cpu_clk_unhalted.thread_any", "event=0x3c,any=1"},
    {"cpu_clk_unhalted.ref", "event=0,umask=3"},
}};

template <size_t Size>
std::optional<std::string> look_up(const std::array<Mapping, Size>& table, std::string_view key) {
  const auto found =
      std::ranges::find_if(table, [&](const Mapping& row) { return equal_ignoring_case(row.from, key); });
  if (found == table.end()) return std::nullopt;
  return std::string(found->to);
}

std::string_view first_of_list(std::string_view list) {
  return trim(list.substr(0, list.find(',')));
}

// A register that we don't know gives a term that no PMU has, so that only this event is lost.
std::string term_of_register(uint64_t address) {
  if (address == 0x1a6 || address == 0x1a7 || (address >= 0x3e0 && address <= 0x3e3)) return "offcore_rsp";
  if (address == 0x3f6) return "ldlat";
  if (address == 0x3f7) return "frontend";
  return fmt::format("msr_{:#x}", address);
}

std::string terms_of_row(const Row& row) {
  if (auto fixed = look_up(kTermsOfFixedEvent, row.text("EventName"))) return *fixed;
  std::string terms;
  const auto add = [&](std::string_view term, std::string_view value) {
    terms.append(terms.empty() ? "" : ",").append(term).append("=").append(value.empty() ? "0" : value);
  };
  if (row.has("ConfigCode")) {
    add("config", row.text("ConfigCode"));
  } else if (row.has("EventidCode")) {
    add("eventid", row.text("EventidCode"));
  } else {
    add("event", first_of_list(row.text("EventCode")));
  }
  for (const auto& [key, term] : kTermOfKey) {
    const std::string_view value = first_of_list(row.text(key));
    if (parse_unsigned(value) != 0 && !value.empty()) add(term, value);
  }
  if (!row.text("Filter").empty()) terms.append(",").append(row.text("Filter"));
  const uint64_t address = parse_unsigned(first_of_list(row.text("MSRIndex"))).value_or(0);
  if (address != 0) add(term_of_register(address), row.text("MSRValue"));
  return terms;
}

// "0,1,2,3" gives bits. "Fixed counter 1" gives none: fixed counters are told from the encoding.
uint32_t counters_of_row(const Row& row) {
  uint32_t counters = 0;
  for (const std::string_view item : split(row.text("Counter"), ',')) {
    const std::optional<uint64_t> number = parse_unsigned(item);
    if (number && *number < 32) counters |= 1U << *number;
  }
  return counters;
}

}  // namespace

Formula make_formula(const std::string& text, const NameTest& is_one_name) {
  Formula formula{.text = text};
  try {
    formula.expression = parse_formula(text, is_one_name);
  } catch (const FormulaError& error) {
    formula.unavailable = {Reason::unreliable, fmt::format("its formula cannot be read: {}", error.what())};
  }
  return formula;
}

std::string pmu_of_unit(const std::string& unit) {
  if (unit.empty() || unit == "core" || unit == "cpu") return "";
  if (auto known = look_up(kPmuOfUnit, unit)) return *known;
  // Other names are the kernel's own, with or without "uncore_" before them; matching tries both.
  return to_lower(unit);
}

TableEvent event_of_row(const Row& row) {
  return {.name = row.text("EventName"),
          .pmu = pmu_of_unit(row.text("Unit")),
          .compat = row.text("Compat"),
          .terms = terms_of_row(row),
          .scale_unit = row.text("ScaleUnit"),
          .counters = counters_of_row(row),
          .retire_latency = parse_double(row.text("RetirementLatencyMean"))};
}

Definition metric_of_row(const Row& row) {
  const std::string& unit = row.text("Unit");
  return {.name = row.text("MetricName"),
          .core_pmu = unit.starts_with("cpu_") ? unit : "",
          .formulas = {make_formula(row.text("MetricExpr"))},
          .threshold = row.text("MetricThreshold"),
          .groups = row.list("MetricGroup"),
          .description = row.text(row.has("BriefDescription") ? "BriefDescription" : "PublicDescription"),
          .scale_unit = row.text("ScaleUnit"),
          .repeats_per_chip = row.text("AggregationMode") == "PerChip"};
}

}  // namespace pmu
