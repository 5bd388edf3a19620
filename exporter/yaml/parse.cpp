// Builds a YamlNode from yaml-cpp's events. Its own nodes would allow repeated keys and unbounded aliases.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/input_error.h"
#include "yaml/document.h"

namespace pmu {
namespace {

using Kind = YamlNode::Kind;

constexpr const char* kQuoteGroups = "; put a group of events in quotes";

void give_key(YamlNode& value, const std::string& key) {
  value.key = key;
  if (value.kind != Kind::list) return;
  for (YamlNode& item : value.children) item.key = key;
}

// Turns children that alternate between keys and values into values with keys.
void pair_up(YamlNode& map) {
  std::vector<YamlNode> values;
  std::map<std::string, int> lines;
  YamlNode merged;
  for (size_t index = 0; index + 1 < map.children.size(); index += 2) {
    const YamlNode& key = map.children[index];
    YamlNode& value = map.children[index + 1];
    if (key.kind != Kind::scalar)
      key.fail(
          "a key must be a name; is this a template that was not filled in, or a group of events that needs "
          "quotes?");
    if (const auto [first, is_new] = lines.emplace(key.scalar, key.line); !is_new) {
      const bool may_be_events = map.bracketed && value.kind == Kind::null;
      key.fail(fmt::format("the key '{}' repeats line {}{}", key.scalar, first->second,
                           may_be_events ? kQuoteGroups : ""));
    }
    give_key(value, key.scalar);
    value.line = key.line;
    if (key.scalar == "<<") {
      merged = std::move(value);
    } else {
      values.push_back(std::move(value));
    }
  }
  for (const YamlNode& source : merged.items()) {
    if (source.kind != Kind::map) source.fail("'<<' merges only 'key: value' pairs");
    for (const YamlNode& value : source.children) {
      if (lines.emplace(value.key, value.line).second) values.push_back(value);
    }
  }
  map.children = std::move(values);
}

class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& file) : file_(std::make_shared<const std::string>(file)) {
    root_.file = file_;
  }

  YamlNode take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp makes empty documents for ever at a token that it cannot place.
    if (mark.pos == document_position_) start(Kind::null, mark).fail("unexpected punctuation");
    document_position_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(start(Kind::null, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    YamlNode node = start(Kind::scalar, mark);
    node.scalar = text;
    node.quoted = tag == "!";
    finish(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) start(Kind::null, mark).fail("an alias refers to the value that holds it");
    count_copy(found->second, mark.line + 1);
    attach(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(start(Kind::list, mark), anchor, style);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(start(Kind::map, mark), anchor, style);
  }
  void OnMapEnd() override {
    pair_up(unfinished_.back().node);
    close();
  }

 private:
  struct Unfinished {
    YamlNode node;
    YAML::anchor_t anchor = YAML::NullAnchor;
  };

  YamlNode start(Kind kind, const YAML::Mark& mark) const {
    return {.kind = kind, .file = file_, .line = mark.line + 1};
  }

  void open(YamlNode node, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    if (unfinished_.size() == kDeepestYamlNesting) {
      node.fail(fmt::format("nesting passes the limit of {} levels", kDeepestYamlNesting));
    }
    node.bracketed = style == YAML::EmitterStyle::Flow;
    unfinished_.push_back({std::move(node), anchor});
  }

  void close() {
    Unfinished last = std::move(unfinished_.back());
    unfinished_.pop_back();
    finish(std::move(last.node), last.anchor);
  }

  void finish(YamlNode node, YAML::anchor_t anchor) {
    count(node, node.line);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    attach(std::move(node));
  }

  void attach(YamlNode node) {
    if (!unfinished_.empty()) {
      add_child(unfinished_.back().node, std::move(node));
    } else if (node.kind != Kind::null) {
      if (root_.kind != Kind::null)
        node.fail("a second YAML document starts here; the file may have only one");
      root_ = std::move(node);
    }
  }

  static void add_child(YamlNode& parent, YamlNode child) {
    // A key is copied to each item of its list.
    constexpr size_t kLongestKeyBytes = 256;
    const bool is_key = parent.kind == Kind::map && parent.children.size() % 2 == 0;
    if (is_key && child.scalar.size() > kLongestKeyBytes) {
      child.fail(fmt::format("a key passes the limit of {} bytes", kLongestKeyBytes));
    }
    parent.children.push_back(std::move(child));
  }

  void count(const YamlNode& node, int line) {
    values_ += 1;
    text_bytes_ += node.scalar.size();
    if (values_ <= kMostYamlValues && text_bytes_ <= kMostYamlTextBytes) return;
    throw InputError(fmt::format(
        "{}:{}: with its aliases expanded, the file passes the limit of {} values or {} MiB of text", *file_,
        line, kMostYamlValues, kMostYamlTextBytes >> 20));
  }

  void count_copy(const YamlNode& node, int line) {
    count(node, line);
    for (const YamlNode& child : node.children) count_copy(child, line);
  }

  std::shared_ptr<const std::string> file_;
  YamlNode root_;
  std::vector<Unfinished> unfinished_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  size_t values_ = 0;
  size_t text_bytes_ = 0;
  int document_position_ = -1;
};

// Works on bytes, in a way that holds for each encoding that yaml-cpp reads.
std::string mend_line_ends(std::string text) {
  using std::string_view_literals::operator""sv;
  // YAML allows a lone carriage return as a line end, but yaml-cpp does not know it.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  // yaml-cpp overlooks a quote that is never closed, unless the file ends within a line.
  const size_t content_end = text.find_last_not_of(" \t\r\n\0"sv) + 1;
  return text.substr(0, text.find_first_of("\r\n", content_end));
}

// The usual cause of an error whose own message does not show it.
std::string guess_cause(const std::string& text, const YAML::Exception& error) {
  if (error.msg == YAML::ErrorMsg::UNKNOWN_ANCHOR || error.msg == YAML::ErrorMsg::ALIAS_NOT_FOUND) {
    return "; put a value that starts with * in quotes";
  }
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) return "; a quote on this line or above is never closed";
  if (text.find("```") != std::string::npos) return "; remove the ``` lines around it";
  if (text.find("\u00A0") != std::string::npos) return "; replace its no-break spaces with plain ones";
  if (text.find("\n\t") != std::string::npos) return "; indent with spaces, not tabs";
  if (text.find("}:") != std::string::npos) return kQuoteGroups;
  if (error.msg == YAML::ErrorMsg::MAP_VALUE) return "; check the indentation, and quote text that has ': '";
  return "";
}

}  // namespace

YamlNode parse_yaml(const std::string& text, const std::string& file) {
  // No encoding has so many in a row, but a file that a crash cut short does.
  if (text.find(std::string(8, '\0')) != std::string::npos) {
    throw InputError(file + ": the file holds a run of zero bytes, so it is damaged or is not text");
  }
  std::istringstream stream(mend_line_ends(text));
  TreeBuilder builder(file);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}:{}: not valid YAML: {}{}", file, std::max(error.mark.line, 0) + 1,
                                 error.msg, guess_cause(text, error)));
  }
  return builder.take_root();
}

}  // namespace pmu
