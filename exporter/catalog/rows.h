#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pmu {

// One flat object of a pmu-events file. Numbers are kept as text, and an array as its items joined by ';'.
class Row {
 public:
  bool has(std::string_view key) const;
  const std::string& text(std::string_view key) const;  // Empty if the key is absent.
  std::vector<std::string> list(std::string_view key) const;
  // Whether one of the globs under `key` matches.
  bool matches(std::string_view key, const std::string& name) const;

  void add(std::string key, std::string value);
  // Takes the keys that this row lacks from another.
  void inherit(const Row& other);
  void clear() { fields_.clear(); }

  const std::vector<std::pair<std::string, std::string>>& fields() const { return fields_; }

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

// Visits each object of a JSON array, or the one object that the text is. If the text is damaged, it visits
// the rows before the damage and returns what is wrong.
std::optional<std::string> for_each_row(std::string_view json, const std::function<void(Row&)>& visit);

}  // namespace pmu
