#include "host/pmu.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "host/identity.h"

namespace pmu {
namespace {

constexpr std::string_view kDigits = "0123456789";

// What tells a box from its siblings: an optional _, then decimal digits or at least three hexadecimal ones.
bool is_box_suffix(std::string_view text) {
  if (text.starts_with('_')) text.remove_prefix(1);
  if (text.find_first_not_of(kDigits) == std::string_view::npos) return !text.empty();
  return text.size() >= 3 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string kind_of(const std::string& name) {
  const size_t underscore = name.rfind('_');
  if (underscore == std::string::npos) return name;
  const std::string_view suffix = std::string_view(name).substr(underscore);
  const bool is_numbered = is_box_suffix(suffix) && suffix.find_first_of(kDigits) != std::string_view::npos;
  return is_numbered ? name.substr(0, underscore) : name;
}

std::shared_ptr<const PmuLayout> read_layout(const std::string& folder) {
  auto layout = std::make_shared<PmuLayout>();
  const std::string formats = folder + "/format/";
  for (const std::string& name : list_folder(formats)) {
    if (const auto field = parse_format_field(read_value(formats + name))) {
      layout->format.emplace(to_lower(name), *field);
    }
  }
  const std::string events = folder + "/events/";
  const std::vector<std::string> names = list_folder(events);
  for (const std::string& name : names) {
    const auto is_companion = [&](std::string_view ending) { return name.ends_with(ending); };
    if (std::ranges::any_of(std::array{".scale", ".unit", ".per-pkg", ".snapshot"}, is_companion)) continue;
    const auto companion = [&](const char* ending) {
      return std::ranges::binary_search(names, name + ending) ? read_value(events + name + ending) : "";
    };
    SysfsEvent event{.name = name, .terms = read_value(events + name)};
    event.scale_unit = companion(".scale") + companion(".unit");
    event.is_level = companion(".snapshot") == "1";
    if (!event.terms.empty()) layout->events.emplace(to_lower(name), std::move(event));
  }
  return layout;
}

bool are_unlike(const std::string& midr, const std::string& other_midr) {
  constexpr uint64_t kImplementerAndPart = 0xff00fff0;
  const std::optional<uint64_t> one = parse_unsigned(midr);
  const std::optional<uint64_t> other = parse_unsigned(other_midr);
  return one && other && ((*one ^ *other) & kImplementerAndPart) != 0;
}

std::optional<Pmu> read_pmu(const Roots& roots, const std::string& folder, const std::string& name,
                            const CpuList& online) {
  const auto type = parse_unsigned(read_value(folder + "/type"));
  if (!type || *type > UINT32_MAX) return std::nullopt;
  Pmu pmu{.name = name, .kind = name, .type = static_cast<uint32_t>(*type)};
  std::optional<CpuList> listed = online;
  if (path_exists(folder + "/cpus")) {
    pmu.role = PmuRole::core;
    listed = parse_cpu_list(read_value(folder + "/cpus"));
  } else if (name == "cpu" || name == "cpum_cf") {
    pmu.role = PmuRole::core;
  } else if (name == "software" || name == "tracepoint") {
    pmu.role = PmuRole::software;
  } else if (path_exists(folder + "/cpumask")) {
    pmu.role = PmuRole::shared;
    pmu.kind = kind_of(name);
    pmu.alias = read_value(folder + "/alias");
    pmu.identifier = read_value(folder + "/identifier");
    listed = parse_cpu_list(read_value(folder + "/cpumask"));
  }
  if (listed) std::ranges::set_intersection(*listed, online, std::back_inserter(pmu.cpus));
  if (listed && pmu.role == PmuRole::shared)
    std::ranges::set_difference(*listed, online, std::back_inserter(pmu.hidden_cpus));

  constexpr uint64_t kSlowestRotationMs = 60'000;
  if (const auto interval = parse_unsigned(read_value(folder + "/perf_event_mux_interval_ms"))) {
    pmu.rotation_interval_ms = static_cast<int>(std::clamp<uint64_t>(*interval, 1, kSlowestRotationMs));
  }
  if (pmu.role == PmuRole::core && !pmu.cpus.empty()) {
    const std::string midr = read_midr(roots, pmu.cpus.front());
    pmu.has_unlike_cores = !midr.empty() && std::ranges::any_of(pmu.cpus, [&](int cpu) {
      return are_unlike(midr, read_midr(roots, cpu));
    });
    if (pmu.has_unlike_cores) return pmu;
    pmu.midr = midr;
    pmu.slots = static_cast<uint8_t>(parse_unsigned(read_value(folder + "/caps/slots")).value_or(0));
  }
  return pmu;
}

}  // namespace

std::optional<uint64_t> FormatField::spread(uint64_t value) const {
  uint64_t result = 0;
  for (uint64_t left = bits; left != 0; left &= left - 1) {
    result |= (value & 1) << std::countr_zero(left);
    value >>= 1;
  }
  if (value != 0) return std::nullopt;
  return result;
}

std::optional<FormatField> parse_format_field(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto* const word = std::ranges::find(kConfigWordNames, text.substr(0, colon));
  const std::optional<CpuList> bits = parse_cpu_list(text.substr(colon + 1));
  if (word == kConfigWordNames.end() || !bits || bits->empty() || bits->back() >= 64) return std::nullopt;
  FormatField field{.word = static_cast<size_t>(word - kConfigWordNames.begin())};
  for (const int bit : *bits) field.bits |= uint64_t{1} << bit;
  return field;
}

std::vector<Pmu> read_pmus(const Roots& roots, const CpuList& online) {
  const std::string devices = roots.sysfs + "/bus/event_source/devices/";
  std::vector<Pmu> pmus;
  // A large server has hundreds of boxes, and those of a kind have the same files.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const PmuLayout>> layouts;
  for (const std::string& name : list_folder(devices)) {
    std::optional<Pmu> pmu = read_pmu(roots, devices + name, name, online);
    if (!pmu) continue;
    auto& layout = layouts[{pmu->kind, pmu->identifier}];
    if (!layout) layout = read_layout(devices + name);
    pmu->layout = layout;
    pmus.push_back(std::move(*pmu));
  }
  return pmus;
}

bool pmu_name_covers(std::string_view pattern, std::string_view box_name) {
  const size_t comma = pattern.find(',');
  const std::string_view first = pattern.substr(0, comma);
  if (!box_name.starts_with(first)) return false;
  box_name.remove_prefix(first.size());
  if (comma != std::string_view::npos) {
    const size_t underscore = box_name.find_first_not_of(kDigits);
    return underscore != std::string_view::npos && box_name[underscore] == '_' &&
           pmu_name_covers(pattern.substr(comma + 1), box_name.substr(underscore + 1));
  }
  // uncore_cha_1 is one box, and does not take in uncore_cha_10.
  const bool continues_number =
      !first.empty() && kDigits.find(first.back()) != std::string_view::npos && !box_name.starts_with('_');
  return box_name.empty() || (is_box_suffix(box_name) && !continues_number);
}

// The driver puts one CPU of each package, cache or core in a box's cpumask. So the box counts for the
// coarsest scope that separates those CPUs. With one for each socket, nothing says which NUMA node it serves.
Scope scope_of_boxes(const Topology& topology, const std::vector<const Pmu*>& boxes) {
  for (const Scope scope :
       {Scope::socket, Scope::l3, Scope::die, Scope::numa_node, Scope::core, Scope::cpu}) {
    std::set<TopologyKey> served;
    bool separates = true;
    for (const Pmu* box : boxes) {
      std::set<TopologyKey> positions;
      for (const CpuList* readers : {&box->cpus, &box->hidden_cpus}) {
        for (const int number : *readers) {
          if (const Cpu* cpu = topology.find_even_if_hidden(number))
            separates &= positions.insert(cpu->key(scope)).second;
        }
      }
      served.merge(positions);
    }
    if (!separates) continue;
    // A PMU that is read in only some of the places may count for the others too.
    const auto is_served = [&](const Cpu& cpu) { return served.contains(cpu.key(scope)); };
    return std::ranges::all_of(topology.cpus, is_served) ? scope : Scope::system;
  }
  return Scope::system;
}

}  // namespace pmu
