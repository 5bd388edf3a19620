#include "report/own_series.h"

#include <cmath>

namespace pmu {
namespace {

// Each bucket is a line that every page has to write and compress, so there are few.
prometheus::Histogram& add_cost_histogram(prometheus::Registry& registry, const char* name,
                                          const char* help) {
  const prometheus::Histogram::BucketBoundaries seconds{0.001, 0.01, 0.1};
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry).Add({}, seconds);
}

}  // namespace

OwnSeries::OwnSeries()
    : window_cost_(add_cost_histogram(registry_, "pmu_exporter_window_cost_seconds",
                                      "Time to read and evaluate a window.")),
      scrape_cost_(add_cost_histogram(registry_, "pmu_exporter_scrape_cost_seconds",
                                      "Time to write and compress a page.")) {}

void OwnSeries::observe_window(const SamplerHealth& health) {
  if (windows_observed_.exchange(health.windows) != health.windows)
    window_cost_.Observe(health.window_cost_seconds);
}

std::vector<prometheus::MetricFamily> OwnSeries::collect(const Publication& publication, bool stale) {
  for (const auto& [key, gauge] : gauges_) gauge->Set(NAN);
  if (publication.sampler.window) set_sampler(publication.sampler.window->health);
  set_gauge("pmu_exporter_window_stale", "1 if the last window is too old to be served.", stale);
  set_gauge("pmu_exporter_config_last_reload_successful", "0 if the config file was last refused.",
            publication.took_config());
  set_gauge("pmu_exporter_web_config_last_reload_successful",
            "0 if the web config or a certificate was last refused.", publication.web_reload_successful);
  set_process(process_.read());
  return registry_.Collect();
}

void OwnSeries::set_sampler(const SamplerHealth& health) {
  set_gauge("pmu_exporter_paused", "1 while the pause folder holds a file.", health.paused);
  set_gauge("pmu_exporter_rotating", "1 if counter groups take turns.", health.rotating);
  set_gauge("pmu_exporter_open_counters", "Open counters.", health.open_counters);
  set_gauge("pmu_exporter_event_groups", "Counter groups read in each window.", health.counter_groups);
  set_counter("pmu_exporter_windows_total", "Windows finished.", health.windows);
  set_counter("pmu_exporter_plans_total", "Counter plans made.", health.plans);
  set_counter("pmu_exporter_reopened_groups_total", "Counter groups reopened after they stopped.",
              health.reopened_groups);
  set_counter("pmu_exporter_sampler_failures_total", "Windows and plans that ended in an error.",
              health.failures);
  if (health.cgroups && !health.cgroups->mode.empty()) set_cgroups(*health.cgroups);
}

void OwnSeries::set_cgroups(const CgroupHealth& health) {
  set_gauge("pmu_exporter_cgroup_mode_info", "How cgroups are counted, and why not with BPF.", 1,
            {{"mode", health.mode}, {"reason", health.mode_reason}});
  set_gauge("pmu_exporter_cgroups_watched", "Cgroups that are counted.", health.watched);
  set_gauge("pmu_exporter_cgroups_over_limit", "Matching cgroups that the limit leaves out.",
            health.over_limit);
  set_gauge("pmu_exporter_bpf_map_bytes", "Kernel memory in BPF maps.", health.bpf_map_bytes);
}

void OwnSeries::set_process(const ProcessUsage& usage) {
  set_counter("process_cpu_seconds_total", "CPU time used.", usage.cpu_seconds);
  set_gauge("process_resident_memory_bytes", "Resident memory.", usage.resident_bytes);
  set_gauge("process_virtual_memory_bytes", "Virtual memory.", usage.virtual_bytes);
  set_gauge("process_open_fds", "Open descriptors.", usage.open_descriptors);
  set_gauge("process_max_fds", "Limit on descriptors.", usage.descriptor_limit);
  set_gauge("process_start_time_seconds", "When the process started.", usage.start_timestamp_seconds);
}

void OwnSeries::set_gauge(std::string_view name, const char* help, std::optional<double> value,
                          const prometheus::Labels& labels) {
  if (!value) return;
  auto known = gauges_.find({name, labels});
  if (known == gauges_.end()) {
    auto& family = prometheus::BuildGauge().Name(std::string(name)).Help(help).Register(registry_);
    known = gauges_.emplace(std::pair(name, labels), &family.Add(labels)).first;
  }
  known->second->Set(*value);
}

void OwnSeries::set_counter(std::string_view name, const char* help, std::optional<double> value) {
  if (!value) return;
  prometheus::Counter*& counter = counters_[name];
  if (counter == nullptr)
    counter = &prometheus::BuildCounter().Name(std::string(name)).Help(help).Register(registry_).Add({});
  counter->Increment(*value - counter->Value());
}

}  // namespace pmu
