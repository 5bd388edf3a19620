#include "report/exposition.h"

#include <algorithm>
#include <limits>

#include "base/version.h"

namespace pmu {
namespace {

using prometheus::MetricType;

// A sink leaves this out.
constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();

double flag(bool set) {
  return set ? 1 : 0;
}

void send_run(const Snapshot& snapshot, const SampleRun& run, SeriesSink& sink) {
  for (size_t place = 0; place < run.places->size(); ++place) {
    const Value& value = snapshot.values[run.first_value + place];
    if (value.reason != Reason::none || run.repeated[place]) continue;
    if (run.source == SampleRun::Source::number) {
      sink.add_sample(value.number, (*run.places)[place], run.labels);
    } else if (value.threshold != Threshold::unknown) {
      sink.add_sample(flag(value.threshold == Threshold::exceeded), (*run.places)[place], run.labels);
    }
  }
}

void send_values(const Snapshot& snapshot, const SeriesLayout& layout, SeriesSink& sink) {
  for (const FamilyLayout& family : layout.families) {
    sink.start_family(family.name, family.help, family.type);
    for (const SampleRun& run : family.runs) send_run(snapshot, run, sink);
  }
}

void send_coverage(const Snapshot& snapshot, const SeriesLayout& layout, SeriesSink& sink) {
  sink.start_family("pmu_metric_coverage_ratio",
                    "Lowest share of the window for which an input of the metric was counted.",
                    MetricType::Gauge);
  for (const MetricSummary& summary : layout.summaries) {
    double lowest = std::numeric_limits<double>::infinity();
    for (const size_t index : summary.metrics) {
      if (!has_value(snapshot, snapshot.table->metrics[index])) continue;
      lowest = std::min(lowest, lowest_coverage(snapshot, snapshot.table->metrics[index]));
    }
    sink.add_sample(lowest, summary.labels);
  }
}

void send_unavailable(const Snapshot& snapshot, const SeriesLayout& layout, SeriesSink& sink) {
  sink.start_family("pmu_metric_unavailable",
                    "1 for a selected metric with no value. `pmu-exporter explain` has the fix.",
                    MetricType::Gauge);
  std::vector<Reason> sent;
  Labels reason_label{{"reason", ""}};
  for (const MetricSummary& summary : layout.summaries) {
    sent.clear();
    for (const size_t index : summary.metrics) {
      const auto unavailable = unavailability(snapshot, snapshot.table->metrics[index]);
      if (!unavailable || std::ranges::count(sent, unavailable->reason) > 0) continue;
      sent.push_back(unavailable->reason);
      reason_label.front().second = to_string(unavailable->reason);
      sink.add_sample(1, summary.labels, reason_label);
    }
  }
}

void send_window_identity(const Snapshot& snapshot, const SeriesLayout& layout, SeriesSink& sink) {
  sink.add_gauge("pmu_cpu_info", "The CPU that is measured.", 1, layout.cpu_info);
  if (snapshot.window_seconds <= 0) return;
  sink.add_gauge("pmu_window_end_timestamp_seconds", "When the last window ended.",
                 snapshot.end_timestamp_seconds);
  sink.add_gauge("pmu_window_duration_seconds", "Length of the last window.", snapshot.window_seconds);
}

void send_sampler_health(const SamplerHealth& health, SeriesSink& sink) {
  sink.add_gauge("pmu_exporter_paused", "1 while the pause folder holds a file.", flag(health.paused));
  sink.add_gauge("pmu_exporter_rotating", "1 if counter groups take turns.", flag(health.rotating));
  sink.add_gauge("pmu_exporter_open_counters", "Open counters.", static_cast<double>(health.open_counters));
  sink.add_gauge("pmu_exporter_event_groups", "Counter groups read in each window.",
                 static_cast<double>(health.counter_groups));
  sink.add_counter("pmu_exporter_windows_total", "Windows finished.", static_cast<double>(health.windows));
  sink.add_counter("pmu_exporter_plans_total", "Counter plans made.", static_cast<double>(health.plans));
  sink.add_counter("pmu_exporter_reopened_groups_total", "Counter groups reopened after they stopped.",
                   static_cast<double>(health.reopened_groups));
}

void send_cgroup_health(const CgroupHealth& health, SeriesSink& sink) {
  if (health.mode.empty()) return;
  const Labels mode{{"mode", health.mode}, {"reason", health.mode_reason}};
  sink.add_gauge("pmu_exporter_cgroup_mode_info", "How cgroups are counted, and why not with BPF.", 1, mode);
  sink.add_gauge("pmu_exporter_cgroups_watched", "Cgroups that are counted.",
                 static_cast<double>(health.watched));
  sink.add_gauge("pmu_exporter_cgroups_over_limit", "Matching cgroups that the limit leaves out.",
                 static_cast<double>(health.over_limit));
  sink.add_gauge("pmu_exporter_bpf_map_bytes", "Kernel memory in BPF maps.",
                 static_cast<double>(health.bpf_map_bytes));
}

void send_server_status(const ServerStatus& server, SeriesSink& sink) {
  sink.add_gauge("pmu_exporter_window_stale", "1 if the last window is too old to be served.",
                 flag(server.window_stale));
  sink.add_gauge("pmu_exporter_config_last_reload_successful", "0 if the config file was last refused.",
                 flag(server.reload_successful));
  sink.add_counter("pmu_exporter_log_lines_dropped_total", "Log lines that stderr did not take.",
                   static_cast<double>(server.log_lines_dropped));
  if (server.web_reload_successful) {
    sink.add_gauge("pmu_exporter_web_config_last_reload_successful",
                   "0 if the web config or a certificate was last refused.",
                   flag(*server.web_reload_successful));
  }
}

void send_process(const ProcessUsage& usage, SeriesSink& sink) {
  sink.add_counter("process_cpu_seconds_total", "CPU time used.", usage.cpu_seconds.value_or(kAbsent));
  sink.add_gauge("process_resident_memory_bytes", "Resident memory.", usage.resident_bytes.value_or(kAbsent));
  sink.add_gauge("process_virtual_memory_bytes", "Virtual memory.", usage.virtual_bytes.value_or(kAbsent));
  sink.add_gauge("process_open_fds", "Open descriptors.", usage.open_descriptors.value_or(kAbsent));
  sink.add_gauge("process_max_fds", "Limit on descriptors.", usage.descriptor_limit.value_or(kAbsent));
  sink.add_gauge("process_start_time_seconds", "When the process started.",
                 usage.start_timestamp_seconds.value_or(kAbsent));
}

class FamilyCollector final : public SeriesSink {
 public:
  explicit FamilyCollector(std::vector<prometheus::MetricFamily>& families) : families_(families) {}

 private:
  void take_family(const prometheus::MetricFamily& family) override { families_.push_back(family); }
  void take_sample(const prometheus::MetricFamily& /*family*/,
                   const prometheus::ClientMetric& sample) override {
    families_.back().metric.push_back(sample);
  }

  std::vector<prometheus::MetricFamily>& families_;
};

}  // namespace

void Exposition::send_to(SeriesSink& sink) const {
  const auto [snapshot, layout, server] = sources_;
  if (snapshot != nullptr) {
    if (server == nullptr || !server->window_stale) {
      send_values(*snapshot, *layout, sink);
      send_coverage(*snapshot, *layout, sink);
      send_unavailable(*snapshot, *layout, sink);
    }
    send_window_identity(*snapshot, *layout, sink);
  }
  sink.add_gauge("pmu_exporter_build_info", "The version of pmu-exporter.", 1,
                 {{"version", std::string(version())}});
  if (server == nullptr) return;
  if (snapshot != nullptr) {
    send_sampler_health(snapshot->health, sink);
    if (snapshot->health.cgroups) send_cgroup_health(*snapshot->health.cgroups, sink);
  }
  send_server_status(*server, sink);
  send_process(server->process, sink);
}

std::vector<prometheus::MetricFamily> Exposition::Collect() const {
  std::vector<prometheus::MetricFamily> families;
  FamilyCollector collector(families);
  send_to(collector);
  return families;
}

}  // namespace pmu
