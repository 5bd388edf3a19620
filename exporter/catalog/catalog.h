#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pmu {

enum class EventDescriptions : uint8_t { drop, keep };

class Catalog {
 public:
  // The folder of this CPU's tables, such as x86/skylakex; empty if there is none.
  std::string model() const;
};

}  // namespace pmu
