#include "report/own_series.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>

#include "report/text_writer.h"

namespace pmu {
namespace {

template <typename Kind>
prometheus::Family<Kind>& family_in(prometheus::Registry& registry, std::string_view name, const char* help) {
  return prometheus::detail::Builder<Kind>().Name(std::string(name)).Help(help).Register(registry);
}

// Each is a line that every page has to write and compress, so there are few.
prometheus::Histogram::BucketBoundaries cost_buckets() {
  return {0.001, 0.01, 0.1};
}

}  // namespace

OwnSeries::OwnSeries()
    : window_family_(family_in<prometheus::Histogram>(registry_, "pmu_exporter_window_cost_seconds",
                                                      "Time to read and evaluate a window.")),
      scrape_family_(family_in<prometheus::Histogram>(registry_, "pmu_exporter_scrape_cost_seconds",
                                                      "Time to write and compress a page.")),
      window_cost_(window_family_.Add({}, cost_buckets())),
      scrape_cost_(scrape_family_.Add({}, cost_buckets())) {}

void OwnSeries::observe_window(const SamplerHealth& health) {
  if (windows_observed_.exchange(health.windows) != health.windows)
    window_cost_.Observe(health.window_cost_seconds);
}

template <typename Kind>
void OwnSeries::update(std::string_view name, const char* help, double value,
                       const prometheus::Labels& labels, fmt::memory_buffer& page) {
  Written& written = written_[name];
  if (written.value == value && written.labels == labels) return page.append(written.text);
  // The sample is replaced, since a counter cannot be set and a label cannot be changed.
  prometheus::Family<Kind>& family = family_in<Kind>(registry_, name, help);
  family.Remove(&family.Add(written.labels));
  family.Add(labels).Increment(value);
  const size_t start = page.size();
  TextWriter(page).add_families(family.Collect());
  written = {value, labels, std::string(page.begin() + start, page.end())};
}

void OwnSeries::write(const Publication& publication, bool stale, fmt::memory_buffer& page) {
  using Number = std::optional<double>;
  const auto gauge = [&](std::string_view name, const char* help, Number value,
                         const prometheus::Labels& labels = {}) {
    if (value) update<prometheus::Gauge>(name, help, *value, labels, page);
  };
  const auto counter = [&](std::string_view name, const char* help, Number value) {
    if (value) update<prometheus::Counter>(name, help, *value, {}, page);
  };
  if (publication.sampler.window) {
    const SamplerHealth& health = publication.sampler.window->health;
    gauge("pmu_exporter_paused", "1 while the pause folder holds a file.", health.paused);
    gauge("pmu_exporter_rotating", "1 if counter groups take turns.", health.rotating);
    gauge("pmu_exporter_open_counters", "Open counters.", health.open_counters);
    gauge("pmu_exporter_event_groups", "Counter groups read in each window.", health.counter_groups);
    counter("pmu_exporter_windows_total", "Windows finished.", health.windows);
    counter("pmu_exporter_plans_total", "Counter plans made.", health.plans);
    counter("pmu_exporter_reopened_groups_total", "Counter groups reopened after they stopped.",
            health.reopened_groups);
    counter("pmu_exporter_sampler_failures_total", "Windows and plans that ended in an error.",
            health.failures);
    if (const std::optional<CgroupHealth>& cgroups = health.cgroups; cgroups && !cgroups->mode.empty()) {
      gauge("pmu_exporter_cgroup_mode_info", "How cgroups are counted, and why not with BPF.", 1,
            {{"mode", cgroups->mode}, {"reason", cgroups->mode_reason}});
      gauge("pmu_exporter_cgroups_watched", "Cgroups that are counted.", cgroups->watched);
      gauge("pmu_exporter_cgroups_over_limit", "Matching cgroups that the limit leaves out.",
            cgroups->over_limit);
      gauge("pmu_exporter_bpf_map_bytes", "Kernel memory in BPF maps.", cgroups->bpf_map_bytes);
    }
  }
  gauge("pmu_exporter_window_stale", "1 if the last window is too old to be served.", stale);
  gauge("pmu_exporter_config_last_reload_successful", "0 if the config file was last refused.",
        publication.took_config());
  gauge("pmu_exporter_web_config_last_reload_successful",
        "0 if the web config or a certificate was last refused.", publication.web_reload_successful);
  counter("pmu_exporter_log_lines_dropped_total", "Log lines that stderr did not take.",
          publication.log_lines_dropped);
  TextWriter(page).add_families(window_family_.Collect());
  TextWriter(page).add_families(scrape_family_.Collect());

  const ProcessUsage usage = process_.read();
  counter("process_cpu_seconds_total", "CPU time used.", usage.cpu_seconds);
  gauge("process_resident_memory_bytes", "Resident memory.", usage.resident_bytes);
  gauge("process_virtual_memory_bytes", "Virtual memory.", usage.virtual_bytes);
  gauge("process_open_fds", "Open descriptors.", usage.open_descriptors);
  gauge("process_max_fds", "Limit on descriptors.", usage.descriptor_limit);
  gauge("process_start_time_seconds", "When the process started.", usage.start_timestamp_seconds);
}

}  // namespace pmu
