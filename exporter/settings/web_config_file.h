#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/web_config.h"
#include "settings/path_watch.h"

namespace pmu {

// The web config in force, which follows the file and the certificates that it names. For one thread.
class WebConfigFile {
 public:
  // An empty path means plain HTTP for everybody. Throws an InputError.
  explicit WebConfigFile(std::string path);

  // Reloads first if a file has changed. What cannot be used is logged and changes nothing.
  std::shared_ptr<const WebConfig> current();

  // Absent without a file.
  std::optional<bool> last_reload_successful() const;
  // Its own and those of the certificates.
  std::vector<std::string> paths() const;

 private:
  void load();
  void read_pem(PemSource& source);
  void watch(const std::string& path);

  std::string path_;
  std::shared_ptr<const WebConfig> config_ = std::make_shared<WebConfig>();
  std::map<std::string, PathWatch> watches_;
  std::string failure_;  // Of the last reload.
  std::chrono::steady_clock::time_point retry_at_;
};

}  // namespace pmu
