#include "report/status_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/valid_text.h"
#include "report/bottleneck.h"
#include "report/status_style.h"
#include "report/view.h"

namespace pmu {
namespace {

constexpr size_t kMostPlacesShown = 8;
constexpr size_t kMostNamesUnfolded = 12;
constexpr double kLowCoverage = 0.1;
constexpr int kDigits = 3;
constexpr size_t kColors = 6;  // The style sheet's classes c0 to c5.

// Safe in an element or a quoted attribute.
std::string html_text(std::string_view bytes) {
  constexpr std::string_view kMarkup = "&<>\"'";
  std::string html;
  for (const char letter : valid_text(bytes)) {
    if (kMarkup.find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

// The same, but a narrow screen may break it after an underscore.
std::string html_name(std::string_view name) {
  std::string html;
  for (const char letter : html_text(name)) {
    html += letter;
    if (letter == '_') html += "<wbr>";
  }
  return html;
}

// Such as "socket 0, core_type atom".
std::string html_labels(const Labels& labels) {
  std::vector<std::string> pieces;
  for (const auto& [name, value] : labels) {
    if (!value.empty()) pieces.push_back(name + " " + value);
  }
  return html_text(join(pieces, ", "));
}

std::string notice(std::string_view tone, std::string_view text) {
  return fmt::format("<p class=\"card notice {}\">{}</p>\n", tone, text);
}

std::string header_html(const Publication& publication, const Readiness& state,
                        std::string_view telemetry_path) {
  // The link is relative, so that it works behind a proxy that adds a prefix.
  std::string html = fmt::format(
      R"(<header><h1>pmu-exporter</h1><span class="note">{}</span><span id="state" class="{}">{}</span>)"
      R"(<nav><a href=".{}">Metrics</a></nav></header>)",
      html_text(PMU_VERSION), state.tone, state.name, html_text(telemetry_path));
  if (!state.notice.empty()) html += notice(state.tone, state.notice);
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
      fmt::format("{} s, ended {:.0f} s ago", format_number(snapshot.window_seconds, kDigits), age.count()));
  add("Counters", fmt::format("{} open{}", health.open_counters, health.rotating ? ", taking turns" : ""));
  if (health.cgroups && !health.cgroups->mode.empty()) {
    add("Cgroups", fmt::format("{} in {} mode", health.cgroups->watched, health.cgroups->mode));
  }
  return fmt::format("<dl id=\"cpu\" class=\"card\">{}</dl>\n", facts);
}

std::string verdict_html(const Bottleneck& bottleneck) {
  const std::vector<std::string> steps = texts_of(bottleneck.path, [](const Metric* step) {
    return fmt::format("<b>{}</b>", html_name(step->node->name));
  });
  if (steps.empty()) return fmt::format(R"(<p class="bottleneck">{}</p>)", html_text(bottleneck.why_it_ends));
  return fmt::format(R"(<p class="bottleneck">Bottleneck: {}</p><p class="note">{}</p>)", join(steps, " › "),
                     html_text(bottleneck.why_it_ends));
}

// Level 1 as a stacked bar, and then a bar for each of its nodes, with the bottleneck's branch opened.
std::string bars_html(const Snapshot& snapshot, const Tree& tree, size_t place,
                      const Bottleneck& bottleneck) {
  const std::optional<double> whole = tree.whole(snapshot, place);
  if (!whole) return "";
  std::string stack;
  std::string list;
  size_t first_level_nodes = 0;
  for (const Metric* metric : tree.nodes) {
    const TreeNode& node = *metric->node;
    const Value& value = values_of(snapshot, *metric)[place];
    const auto is_parent = [&node](const Metric* step) { return step->node->name == node.parent; };
    if (value.reason != Reason::none || (node.level > 1 && std::ranges::none_of(bottleneck.path, is_parent)))
      continue;
    if (node.level == 1) ++first_level_nodes;
    const std::string bar =
        fmt::format(R"(<i class="c{}" style="width:{:.1f}%"></i>)", (first_level_nodes - 1) % kColors,
                    value.objection != 0 ? 0 : 100 * std::clamp(value.number / *whole, 0.0, 1.0));
    if (node.level == 1) stack += bar;
    std::string amount = tree.has_ratios() ? fmt::format("{:.1f}%", 100 * std::clamp(value.number, 0.0, 1.0))
                                           : fmt::format("{:.3f} CPI", value.number);
    if (value.objection != 0) amount = "implausible";
    list += fmt::format(R"(<div class="node{}" style="--level:{}"><span>{}</span><span>{}</span>)"
                        R"(<div class="bar">{}</div></div>)",
                        bottleneck.holds(*metric) ? " worst" : "", node.level - 1, html_name(node.name),
                        amount, bar);
  }
  return fmt::format(R"(<div class="stack">{}</div>{})", stack, list);
}

// A card for each of the host's trees and each of its first places.
std::string breakdown_html(const Snapshot& snapshot) {
  std::string cards;
  size_t left_out = 0;
  for (const Tree& tree : find_trees(*snapshot.table)) {
    if (tree.first_level.empty() || tree.first_level.front()->subject.has_named_rows()) continue;
    const Metric& root = *tree.first_level.front();
    size_t shown = 0;
    for (size_t place = 0; place < root.places->size(); ++place) {
      if (!tree.has_value(snapshot, place) || ++shown > kMostPlacesShown) continue;
      const Labels labels = joined((*root.places)[place], root.labels);
      const Bottleneck bottleneck = find_bottleneck(snapshot, tree, place);
      cards += fmt::format(R"(<article class="card"><h3>{}</h3>{}{}</article>)",
                           labels.empty() ? "whole system" : html_labels(labels), verdict_html(bottleneck),
                           bars_html(snapshot, tree, place, bottleneck));
    }
    left_out += shown - std::min(shown, kMostPlacesShown);
  }
  if (cards.empty()) return "";
  const std::string more = left_out == 0 ? "" : fmt::format(R"(<p class="note">And {} more.</p>)", left_out);
  return fmt::format(R"(<section id="breakdown"><h2>Where the cycles go</h2><div class="cards">{}</div>{})"
                     "</section>\n",
                     cards, more);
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

// The value and its coverage.
std::string amount_html(const Metric& metric, const Value& value) {
  if (value.reason != Reason::none)
    return fmt::format(R"(<span class="note">{}</span>)", to_string(value.reason));
  // perf's unit is easier to read, but not where it is a count for each window.
  const bool in_display_unit = metric.window_power == 0 && metric.kind == SeriesKind::gauge;
  const double number = in_display_unit ? display_value(metric, value.number, 1) : value.number;
  const std::string unit = in_display_unit ? html_text(metric.display_unit) : "";
  const bool flagged = value.threshold == Threshold::exceeded;
  return fmt::format(
      "<span{}>{}{}{}{}{}</span><span{}>{}%</span>", flagged ? R"( class="bad")" : "", flagged ? "▲ " : "",
      format_number(number, kDigits), unit.empty() || unit == "%" ? "" : " ", unit,
      value.objection != 0 ? " (implausible)" : "", value.coverage < kLowCoverage ? R"( class="warn")" : "",
      format_number(100 * value.coverage, kDigits));
}

std::string row_html(const Snapshot& snapshot, const Metric& metric) {
  std::string values;
  for (const auto& [place, value] : rows_of(snapshot, metric) | std::views::take(kMostPlacesShown)) {
    values += fmt::format(R"(<div class="value"><span class="note">{}</span>{}</div>)", html_labels(place),
                          amount_html(metric, value));
  }
  if (metric.places->size() > kMostPlacesShown)
    values += fmt::format(R"(<div class="note">and {} more</div>)", metric.places->size() - kMostPlacesShown);
  return fmt::format("<tr><td title=\"{}\">{}<code>{}</code></td><td>{}</td></tr>\n", html_text(metric.help),
                     title_html(metric), html_name(metric.series), values);
}

std::string values_html(const Snapshot& snapshot) {
  std::string rows;
  for (const Metric& metric : snapshot.table->metrics) {
    if (is_listed(metric) && has_value(snapshot, metric)) rows += row_html(snapshot, metric);
  }
  if (rows.empty()) return "";
  return fmt::format(
      R"(<section id="values"><h2>Current values</h2><p class="note">Coverage is the share of the window for )"
      R"(which a value's inputs were counted. ▲ marks a value past the vendor's threshold.</p>)"
      R"(<div class="card"><table><tr><th>Metric</th><th>Value and coverage</th></tr>{}</table></div>)"
      "</section>\n",
      rows);
}

std::string names_html(const std::vector<const Metric*>& metrics) {
  const std::vector<std::string> names =
      texts_of(metrics, [](const Metric* metric) { return title_html(*metric); });
  std::string list = fmt::format(R"(<p class="note">{}</p>)", join(names, ", "));
  if (names.size() <= kMostNamesUnfolded) return list;
  return fmt::format("<details><summary>{} metrics</summary>{}</details>", names.size(), list);
}

std::string causes_html(std::string_view id, std::string_view title, const Causes& causes) {
  std::string cards;
  for (const auto& [cause, metrics] : causes) {
    cards += fmt::format("<article class=\"card\"><h3>{}</h3><p>{}</p>{}</article>\n",
                         to_string(cause.reason), html_text(cause.detail), names_html(metrics));
  }
  if (cards.empty()) return "";
  return fmt::format("<section id=\"{}\" class=\"causes\"><h2>{}</h2>{}</section>\n", id, title, cards);
}

}  // namespace

std::string render_status_page(const Publication& publication, std::string_view telemetry_path,
                               std::chrono::nanoseconds now) {
  const Snapshot* snapshot = publication.sampler.window.get();
  std::string body = header_html(publication, readiness(publication.sampler, now), telemetry_path);
  if (snapshot != nullptr) body += facts_html(*snapshot, now);
  if (snapshot != nullptr && !is_stale(publication.sampler, now)) {
    body += breakdown_html(*snapshot) + causes_html("missing", "Missing metrics", causes_of(*snapshot)) +
            causes_html("implausible", "Implausible values, as perf computes them",
                        implausible_values(*snapshot)) +
            values_html(*snapshot);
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
