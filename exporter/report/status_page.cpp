#include "report/status_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"
#include "base/version.h"
#include "report/breakdown_html.h"
#include "report/html.h"
#include "report/status_style.h"

namespace pmu {
namespace {

constexpr size_t kMostPlacesShown = 8;
constexpr size_t kMostNamesUnfolded = 12;
constexpr double kLowCoverage = 0.1;

struct StateWording {
  std::string_view name;
  std::string_view tone;  // A class of the style sheet.
  std::string_view notice;
};

StateWording wording(Readiness state) {
  switch (state) {
    case Readiness::ready:
      return {"ready", "good", ""};
    case Readiness::paused:
      return {"paused", "warn", "The hardware counters are released until the pause folder is empty."};
    case Readiness::starting:
      return {"starting", "warn", "The first window has not ended. Reload this page in a moment."};
    case Readiness::stale:
      return {"stale", "bad", "The last window is older than three intervals, so no value is served."};
    case Readiness::no_values:
      return {"no values", "bad", "No selected metric has a value."};
  }
  return {};
}

std::string notice(std::string_view tone, std::string_view text) {
  return fmt::format("<p class=\"card notice {}\">{}</p>\n", tone, text);
}

std::string header_html(const Publication& publication, Readiness state, std::string_view telemetry_path) {
  const StateWording words = wording(state);
  // The link is relative, so that it works behind a proxy that adds a prefix.
  std::string html = fmt::format(
      R"(<header><h1>pmu-exporter</h1><span class="note">{}</span><span id="state" class="{}">{}</span>)"
      R"(<nav><a href=".{}">Metrics</a></nav></header>)",
      html_text(version()), words.tone, words.name, html_text(telemetry_path));
  if (!words.notice.empty()) html += notice(words.tone, words.notice);
  if (!publication.sampler.failure.empty()) html += notice("bad", html_text(publication.sampler.failure));
  if (!publication.took_config()) {
    html += notice("bad", "The config file was refused, and the previous settings run on. See the log.");
  }
  if (publication.web_reload_successful == false) {
    html += notice("bad", "The web config was refused, and the previous one is in force. See the log.");
  }
  return html;
}

std::string facts_html(const Snapshot& snapshot, std::chrono::nanoseconds now) {
  std::string facts;
  const auto add = [&facts](std::string_view name, std::string_view text) {
    if (!text.empty()) facts += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, html_text(text));
  };
  const SeriesTable& table = *snapshot.table;
  const SamplerHealth& health = snapshot.health;
  add("CPU", table.cpu.model_name);
  add("Vendor", table.cpu.vendor);
  add("Microarchitecture", table.cpu.microarchitecture);
  const std::chrono::duration<double> age = now - snapshot.ended_at;
  add("Last window",
      fmt::format("{} s, ended {:.0f} s ago", html_number(snapshot.window_seconds), age.count()));
  add("Counters", fmt::format("{} open{}", health.open_counters, health.rotating ? ", taking turns" : ""));
  if (health.cgroups && !health.cgroups->mode.empty()) {
    add("Cgroups", fmt::format("{} in {} mode", health.cgroups->watched, health.cgroups->mode));
  }
  return fmt::format("<dl id=\"cpu\" class=\"card\">{}</dl>\n", facts);
}

std::string title_html(const Metric& metric) {
  std::string html = html_name(metric.name);
  Labels labels = metric.labels;
  std::erase_if(labels, [&metric](const auto& label) { return label.second == metric.name; });
  if (!labels.empty()) html += fmt::format(R"( <span class="note">({})</span>)", html_labels(labels));
  if (metric.subject.has_named_rows())
    html += fmt::format(R"( <span class="note">(per {})</span>)", metric.subject.row_name);
  return html;
}

std::string amount_html(const Metric& metric, const Value& value) {
  if (value.reason != Reason::none)
    return fmt::format(R"(<span class="note">{}</span>)", to_string(value.reason));
  // perf's unit is easier to read, but not where it is a count for each window.
  const bool in_display_unit = metric.window_power == 0 && metric.kind == SeriesKind::gauge;
  const double number = in_display_unit ? display_value(metric, value.number, 1) : value.number;
  const std::string unit = in_display_unit ? html_text(metric.display_unit) : "";
  const bool flagged = value.threshold == Threshold::exceeded;
  return fmt::format("<span{}>{}{}{}{}</span>", flagged ? R"( class="bad")" : "", flagged ? "▲ " : "",
                     html_number(number), unit.empty() || unit == "%" ? "" : " ", unit);
}

std::string row_html(const Snapshot& snapshot, size_t index) {
  const Metric& metric = snapshot.table->metrics[index];
  const size_t shown = std::min(metric.places->size(), kMostPlacesShown);
  std::string values;
  for (size_t place = 0; place < shown; ++place) {
    values += fmt::format(R"(<div class="value"><span class="note">{}</span>{}</div>)",
                          html_labels((*metric.places)[place]),
                          amount_html(metric, snapshot.values[metric.first_value + place]));
  }
  if (shown < metric.places->size()) {
    values += fmt::format(R"(<div class="note">and {} more</div>)", metric.places->size() - shown);
  }
  const double coverage = lowest_coverage(snapshot, metric);
  return fmt::format("<tr><td title=\"{}\">{}<code>{}</code></td><td>{}</td><td{}>{}%</td></tr>\n",
                     html_text(metric.help), title_html(metric), html_name(metric.series), values,
                     coverage < kLowCoverage ? R"( class="warn")" : "", html_number(100 * coverage));
}

std::string values_html(const Snapshot& snapshot) {
  std::string rows;
  for (size_t index = 0; index < snapshot.table->metrics.size(); ++index) {
    const Metric& metric = snapshot.table->metrics[index];
    if (metric.kind != SeriesKind::total && has_value(snapshot, metric)) rows += row_html(snapshot, index);
  }
  if (rows.empty()) return "";
  return fmt::format(
      R"(<section id="values"><h2>Current values</h2><p class="note">Coverage is the share of the window for )"
      R"(which a metric's inputs were counted. ▲ marks a value past the vendor's threshold.</p>)"
      R"(<div class="card"><table><tr><th>Metric</th><th>Value</th><th>Coverage</th></tr>{}</table></div>)"
      "</section>\n",
      rows);
}

std::string names_html(const std::vector<std::string>& names) {
  std::string list = fmt::format(R"(<p class="note">{}</p>)", join(names, ", "));
  if (names.size() <= kMostNamesUnfolded) return list;
  return fmt::format("<details><summary>{} metrics</summary>{}</details>", names.size(), list);
}

// One card for each cause, since one missing PMU can cost hundreds of metrics.
std::string missing_html(const Snapshot& snapshot) {
  std::map<std::pair<Reason, std::string>, std::vector<std::string>> causes;
  for (const Metric& metric : snapshot.table->metrics) {
    if (metric.kind == SeriesKind::total) continue;
    if (const auto cause = unavailability(snapshot, metric)) {
      causes[{cause->reason, cause->detail}].push_back(title_html(metric));
    }
  }
  if (causes.empty()) return "";
  std::string cards;
  for (const auto& [cause, names] : causes) {
    const auto& [reason, detail] = cause;
    cards += fmt::format("<article class=\"card\"><h3>{}</h3><p>{}</p>{}</article>\n", to_string(reason),
                         html_text(detail.empty() ? describe(reason) : detail), names_html(names));
  }
  return fmt::format("<section id=\"missing\"><h2>Missing metrics</h2>{}</section>\n", cards);
}

}  // namespace

std::string render_status_page(const Publication& publication, std::string_view telemetry_path,
                               std::chrono::nanoseconds now) {
  const Snapshot* snapshot = publication.sampler.window.get();
  std::string body = header_html(publication, readiness(publication.sampler, now), telemetry_path);
  if (snapshot != nullptr) body += facts_html(*snapshot, now);
  if (snapshot != nullptr && !is_stale(publication.sampler, now)) {
    body += breakdown_html(*snapshot) + missing_html(*snapshot) + values_html(*snapshot);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,"><title>pmu-exporter</title><style>{}</style></head>
<body>{}</body></html>
)",
                     kStatusStyle, body);
}

}  // namespace pmu
