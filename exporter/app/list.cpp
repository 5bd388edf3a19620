#include <fmt/core.h>

#include "app/commands.h"
#include "base/input_error.h"
#include "base/text.h"
#include "process/capabilities.h"
#include "process/output.h"
#include "report/json_output.h"
#include "report/listing.h"
#include "settings/setup.h"

namespace pmu {
namespace {

struct Request {
  std::string kind;  // Empty if none was named.
  std::string pattern;

  // Thousands of events would bury the rest, so they come only on request or in a search.
  bool wants(std::string_view name) const {
    return kind.empty() ? name != "events" || !pattern.empty() : kind == name;
  }
};

Request read_request(const std::vector<std::string>& words) {
  const std::vector<std::string> kinds{"groups", "metrics", "events"};
  Request request;
  for (const std::string& kind : kinds) {
    if (words.empty()) break;
    if (equal_ignoring_case(words.front(), kind) || equal_ignoring_case(words.front() + "s", kind)) {
      request.kind = kind;
    }
  }
  const size_t patterns = words.size() - (request.kind.empty() ? 0 : 1);
  if (patterns > 1) {
    throw InputError(
        fmt::format("list takes groups, metrics or events{}, then one pattern, in quotes if it has a *",
                    request.kind.empty() ? suggest_spelling(words.front(), kinds) : ""));
  }
  if (patterns == 1) request.pattern = words.back();
  return request;
}

}  // namespace

int run_list(const Flags& flags) {
  const Request request = read_request(flags.words);
  const Job job = make_job(flags, read_config_text(flags));
  const Output output(flags.output);
  raise_capabilities();
  const Machine machine =
      read_machine(job, request.wants("events") ? EventDescriptions::keep : EventDescriptions::drop);

  Listing listing;
  if (request.wants("groups")) listing.groups = offered_groups(machine);
  if (request.wants("metrics")) listing.metrics = offered_metrics(machine);
  if (request.wants("events")) listing.events = offered_events(machine);
  filter_listing(listing, request.pattern);
  output.write(flags.format == Format::json ? listing_json(listing) : listing_text(listing, output.width()));
  return 0;
}

}  // namespace pmu
