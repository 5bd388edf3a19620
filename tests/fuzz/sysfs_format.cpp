#include <bit>

#include "host/pmu.h"
#include "target.h"

namespace pmu {

void fuzz(std::string_view text) {
  const size_t space = text.find(' ');
  if (space != std::string_view::npos) pmu_name_covers(text.substr(0, space), text.substr(space + 1));

  const std::optional<FormatField> field = parse_format_field(text);
  if (!field) return;
  require(field->word < kConfigWordNames.size() && field->bits != 0, "a field has bits in a config word");
  const int width = std::popcount(field->bits);
  const uint64_t largest = ~uint64_t{0} >> (64 - width);
  require(field->spread(largest) == field->bits, "the largest value fills the field");
  require(field->spread(1) == uint64_t{1} << std::countr_zero(field->bits), "it fills from the lowest bit");
  require(width == 64 || !field->spread(largest + 1), "a larger value is refused");
}

}  // namespace pmu
