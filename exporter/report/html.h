#pragma once

#include <string>
#include <string_view>

#include "model/snapshot.h"

// Each function here returns text that is safe in an element or a quoted attribute.
namespace pmu {

std::string html_text(std::string_view bytes);

// The same, but a narrow screen may break it after an underscore.
std::string html_name(std::string_view name);

// Such as "socket 0, core_type atom".
std::string html_labels(const Labels& labels);

// Three significant digits, or a whole number with its thousands marked.
std::string html_number(double number);

}  // namespace pmu
