#include "base/version.h"

namespace pmu {

std::string_view version() {
  return PMU_VERSION;
}

}  // namespace pmu
