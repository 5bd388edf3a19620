#include "settings/web_config_file.h"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <ranges>

#include "base/files.h"
#include "base/input_error.h"
#include "yaml/document.h"

namespace pmu {

WebConfigFile::WebConfigFile(std::string path) : path_(std::move(path)) {
  if (!path_.empty()) load();
}

std::shared_ptr<const WebConfig> WebConfigFile::current() {
  // The cause of a failure may lie outside the files, such as a lack of descriptors.
  constexpr std::chrono::seconds kRetryTime(10);
  bool due = !failure_.empty() && std::chrono::steady_clock::now() >= retry_at_;
  for (auto& [path, watch] : watches_) due = watch.take_news() || due;
  if (!due) return config_;
  try {
    load();
    failure_.clear();
    spdlog::info("reloaded the web config {}", path_);
  } catch (const std::exception& error) {
    if (failure_ != error.what()) spdlog::error("keeping the previous web config: {}", error.what());
    failure_ = error.what();
    retry_at_ = std::chrono::steady_clock::now() + kRetryTime;
  }
  return config_;
}

std::optional<bool> WebConfigFile::last_reload_successful() const {
  if (path_.empty()) return std::nullopt;
  return failure_.empty();
}

std::vector<std::string> WebConfigFile::paths() const {
  const auto paths = std::views::keys(watches_);
  return {paths.begin(), paths.end()};
}

void WebConfigFile::load() {
  watch(path_);
  WebConfig config = parse_web_config(read_yaml_text(path_), path_);
  // An empty or half-written file is valid YAML, and must not open the door.
  if (const auto dropped = dropped_protection(*config_, config)) {
    throw InputError(fmt::format("{}: going without {} takes a restart", path_, *dropped));
  }
  if (config.tls) {
    TlsSettings settings = *config.tls;
    std::vector<PemSource*> sources{&settings.certificate, &settings.key};
    if (settings.client_ca) sources.push_back(&*settings.client_ca);
    std::set<std::string> in_use{path_};
    for (const PemSource* source : sources) in_use.insert(source->path);
    std::erase_if(watches_, [&](const auto& entry) { return !in_use.contains(entry.first); });
    for (PemSource* source : sources) read_pem(*source);
    config.tls_context = make_tls_context(settings);
  }
  config_ = std::make_shared<const WebConfig>(std::move(config));
}

void WebConfigFile::read_pem(PemSource& source) {
  constexpr size_t kLargestPemBytes = size_t{4} << 20;
  if (source.path.empty()) return;
  watch(source.path);
  std::optional<std::string> text = read_file(source.path, kLargestPemBytes);
  if (!text) {
    const std::string cause = errno == EFBIG ? "it passes the size limit of 4 MiB" : error_text(errno);
    throw InputError(fmt::format("{}: cannot read {}: {}", source.origin, source.path, cause));
  }
  source.text = std::move(*text);
}

// Before the file is read, so that a write during the read is noticed.
void WebConfigFile::watch(const std::string& path) {
  const PathWatch& watch = watches_.try_emplace(path, path, PathWatch::Kind::file).first->second;
  if (watch.being_written()) throw InputError(path + ": it is still being written");
  // A pipe would be empty, and so ask for no protection, when it is read for the second time.
  if (is_special_file(path)) {
    throw InputError(fmt::format("{}: it must be a regular file, since it is read more than once", path));
  }
}

}  // namespace pmu
