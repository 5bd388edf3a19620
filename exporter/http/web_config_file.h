#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/tls_context.h"
#include "http/web_config.h"

namespace pmu {

// The web config in force, which follows the file and the certificates that it names. For one thread.
class WebConfigFile {
 public:
  // An empty path means plain HTTP for everybody. Throws an InputError.
  explicit WebConfigFile(std::string path);

  // Costs a stat of each file, unless one has changed. What cannot be used is logged and changes nothing.
  void refresh();

  const WebConfig& config() const { return config_; }
  const std::shared_ptr<ssl_ctx_st>& tls_context() const { return tls_context_; }

  // Absent without a file.
  std::optional<bool> last_reload_successful() const;

 private:
  struct WatchedFile {
    std::string path;
    std::array<int64_t, 5> version;

    bool has_changed() const;
  };

  void load();
  void read_pem(PemSource& source);
  void watch(const std::string& path);

  std::string path_;
  WebConfig config_;
  std::shared_ptr<ssl_ctx_st> tls_context_;
  std::vector<WatchedFile> watched_;
  std::string failure_;  // Of the last reload.
  std::chrono::steady_clock::time_point retry_at_;
};

}  // namespace pmu
