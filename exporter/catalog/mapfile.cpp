#include "catalog/mapfile.h"

#include <regex.h>

#include <algorithm>

#include "base/text.h"

namespace pmu {
namespace {

// The part must be the same, and the variant and revision at least those of the row.
bool midr_matches(const std::string& row, const std::string& cpu) {
  constexpr uint64_t kVariantAndRevision = 0xf0000f;
  const auto wanted = parse_unsigned(row);
  const auto actual = parse_unsigned(cpu);
  if (!wanted || !actual) return false;
  return (*wanted & ~kVariantAndRevision) == (*actual & ~kVariantAndRevision) &&
         (*actual & kVariantAndRevision) >= (*wanted & kVariantAndRevision);
}

}  // namespace

bool matches_whole(const std::string& pattern, const std::string& text) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED) != 0) return false;
  regmatch_t match;
  const bool found = regexec(&compiled, text.c_str(), 1, &match, 0) == 0;
  regfree(&compiled);
  return found && match.rm_so == 0 && static_cast<size_t>(match.rm_eo) == text.size();
}

bool cpu_id_matches(std::string_view architecture, const std::string& pattern, const std::string& cpu_id) {
  if (architecture == "arm64") return midr_matches(pattern, cpu_id);
  const bool names_stepping = std::ranges::count(pattern, '-') == 3;
  if (architecture == "x86" && !names_stepping)
    return matches_whole(pattern, cpu_id.substr(0, cpu_id.rfind('-')));
  return matches_whole(pattern, cpu_id);
}

// A heading, where the file has one, is a row like any other: it matches no CPU.
std::optional<std::string> find_model(std::string_view mapfile, std::string_view architecture,
                                      const std::string& cpu_id) {
  for (const std::string_view line : split(mapfile, '\n')) {
    const std::vector<std::string_view> columns = split(line, ',');
    if (line.starts_with('#') || columns.size() < 3) continue;
    if (cpu_id_matches(architecture, std::string(columns[0]), cpu_id)) return std::string(columns[2]);
  }
  return std::nullopt;
}

}  // namespace pmu
