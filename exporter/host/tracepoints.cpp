#include "host/tracepoints.h"

#include <fmt/core.h>

#include <cerrno>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace pmu {
namespace {

bool is_forbidden() {
  return errno == EACCES || errno == EPERM;
}

std::vector<std::string> entries_matching(const std::string& folder, const std::string& pattern) {
  if (path_exists(folder + "/" + pattern)) return {pattern};
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [&](const std::string& name) { return !matches_glob(pattern, name); });
  return names;
}

TracepointMatches find_below(const std::string& events, const std::string& pattern) {
  // Reading a folder fails either way; the error tells whether it may be listed.
  if (!read_file(events) && is_forbidden()) return {.error = EACCES};
  if (!path_exists(events)) return {.error = ENODEV};
  const size_t colon = pattern.find(':');
  TracepointMatches found;
  for (const std::string& subsystem : entries_matching(events, pattern.substr(0, colon))) {
    const std::string folder = fmt::format("{}/{}", events, subsystem);
    if (!read_file(folder) && is_forbidden()) return {.error = EACCES};
    for (const std::string& name : entries_matching(folder, pattern.substr(colon + 1))) {
      const std::optional<std::string> text = read_file(fmt::format("{}/{}/id", folder, name));
      if (!text && is_forbidden()) return {.error = EACCES};
      if (const std::optional<uint64_t> id = parse_unsigned(trim(text.value_or(""))))
        found.ids[fmt::format("{}:{}", subsystem, name)] = *id;
    }
  }
  if (found.ids.empty()) found.error = ENOENT;
  return found;
}

}  // namespace

TracepointMatches find_tracepoints(const Roots& roots, const std::string& pattern) {
  TracepointMatches missing{.error = ENODEV};
  for (const char* mount : {"/kernel/tracing", "/kernel/debug/tracing"}) {
    TracepointMatches found = find_below(roots.sysfs + mount + "/events", pattern);
    if (found.error == 0 || found.error == ENOENT) return found;
    if (found.error == EACCES) missing = found;
  }
  return missing;
}

}  // namespace pmu
