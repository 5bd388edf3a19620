#include "catalog/rows.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace pmu {
namespace {

using Json = nlohmann::json;

// Streams the rows, so that no document of several megabytes is ever built.
class RowReader final : public nlohmann::json_sax<Json> {
 public:
  explicit RowReader(const std::function<void(Row&)>& visit) : visit_(visit) {}

  const std::optional<std::string>& problem() const { return problem_; }

  bool start_object(size_t /*size*/) override {
    ++open_objects_;
    return true;
  }
  bool end_object() override {
    if (--open_objects_ > 0) return true;
    end_field();
    visit_(row_);
    row_.clear();
    return true;
  }
  bool key(std::string& name) override {
    if (open_objects_ != 1) return true;
    end_field();
    key_ = name;
    return true;
  }
  bool string(std::string& value) override { return take(value); }
  bool boolean(bool value) override { return take(value ? "1" : "0"); }
  bool number_integer(number_integer_t value) override { return take(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return take(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const std::string& text) override { return take(text); }
  bool null() override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(size_t /*size*/) override { return true; }
  bool end_array() override { return true; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    problem_ = error.what();
    return false;
  }

 private:
  bool take(std::string_view item) {
    if (open_objects_ != 1) return true;
    if (!value_.empty()) value_ += ';';
    value_ += item;
    return true;
  }

  void end_field() {
    if (!key_.empty()) row_.add(std::exchange(key_, {}), std::move(value_));
    value_.clear();
  }

  const std::function<void(Row&)>& visit_;
  size_t open_objects_ = 0;
  Row row_;
  std::string key_;
  std::string value_;
  std::optional<std::string> problem_;
};

}  // namespace

bool Row::has(std::string_view key) const {
  return std::ranges::any_of(fields_, [&](const auto& field) { return field.first == key; });
}

const std::string& Row::text(std::string_view key) const {
  static const std::string kAbsent;
  const auto found = std::ranges::find_if(fields_, [&](const auto& field) { return field.first == key; });
  return found == fields_.end() ? kAbsent : found->second;
}

std::vector<std::string> Row::list(std::string_view key) const {
  const std::vector<std::string_view> items = split(text(key), ';');
  return {items.begin(), items.end()};
}

bool Row::matches(std::string_view key, const std::string& name) const {
  return matches_any_glob(list(key), name);
}

void Row::add(std::string key, std::string value) {
  fields_.emplace_back(std::move(key), std::move(value));
}

void Row::inherit(const Row& other) {
  for (const auto& [key, value] : other.fields_) {
    if (!has(key)) add(key, value);
  }
}

std::optional<std::string> for_each_row(std::string_view json, const std::function<void(Row&)>& visit) {
  RowReader reader(visit);
  Json::sax_parse(json.data(), json.data() + json.size(), &reader);
  return reader.problem();
}

}  // namespace pmu
