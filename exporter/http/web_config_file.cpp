#include "http/web_config_file.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/files.h"
#include "base/input_error.h"
#include "yaml/document.h"

namespace pmu {
namespace {

// Changes when the file is written, replaced or made readable, or a link on the way to it is swapped.
std::array<int64_t, 5> version_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino), status.st_size,
          status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

}  // namespace

bool WebConfigFile::WatchedFile::has_changed() const {
  return version_of(path) != version;
}

WebConfigFile::WebConfigFile(std::string path) : path_(std::move(path)) {
  if (!path_.empty()) load();
}

void WebConfigFile::refresh() {
  // The cause of a failure may lie outside the files, such as a lack of descriptors.
  constexpr std::chrono::seconds kRetryTime(10);
  const bool retry = !failure_.empty() && std::chrono::steady_clock::now() >= retry_at_;
  if (!retry && std::ranges::none_of(watched_, &WatchedFile::has_changed)) return;
  try {
    load();
    failure_.clear();
    spdlog::info("reloaded the web config {}", path_);
  } catch (const InputError& error) {
    if (failure_ != error.what()) spdlog::error("keeping the previous web config: {}", error.what());
    failure_ = error.what();
    retry_at_ = std::chrono::steady_clock::now() + kRetryTime;
  }
}

std::optional<bool> WebConfigFile::last_reload_successful() const {
  if (path_.empty()) return std::nullopt;
  return failure_.empty();
}

void WebConfigFile::load() {
  watched_.clear();
  watch(path_);
  WebConfig config = parse_web_config(read_yaml_text(path_), path_);
  // An empty or half-written file is valid YAML, and must not open the door.
  if (const auto dropped = dropped_protection(config_, config)) {
    throw InputError(fmt::format("{}: going without {} takes a restart", path_, *dropped));
  }
  if (config.tls) {
    TlsSettings settings = *config.tls;
    read_pem(settings.certificate);
    read_pem(settings.key);
    if (settings.client_ca) read_pem(*settings.client_ca);
    tls_context_ = make_tls_context(settings);
  }
  config_ = std::move(config);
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
  watched_.push_back({path, version_of(path)});
  // A pipe would be empty, and so ask for no protection, when it is read for the second time.
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw InputError(fmt::format("{}: it must be a regular file, since it is read more than once", path));
  }
}

}  // namespace pmu
