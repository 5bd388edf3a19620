#pragma once

#include "process/capabilities.h"
#include "settings/flags.h"
#include "settings/setup.h"

namespace pmu {

// The capabilities that `serve` keeps for its whole life.
class Privileges {
 public:
  // Drops all that the settings don't need. No other thread may have started.
  Privileges(const Flags& flags, const Setup& setup, const std::vector<std::string>& web_files);

  Capabilities kept() const { return kept_; }
  // What other settings need, was granted at the start, and has been dropped.
  Capabilities missing_for(const Flags& flags, const Setup& setup) const;
  // The same for reading one file.
  Capabilities missing_to_read(const std::string& path) const;

 private:
  Capabilities granted_;
  Capabilities kept_;
};

}  // namespace pmu
