#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

struct Term {
  std::string name;                  // In lower case.
  std::optional<std::string> value;  // None for a bare word: an event's name, or a flag.
};

struct Modifiers {
  bool user = false;            // u
  bool kernel = false;          // k
  bool hypervisor = false;      // h
  bool guest = false;           // G
  bool host = false;            // H
  bool not_idle = false;        // I
  bool retire_latency = false;  // R

  bool operator==(const Modifiers&) const = default;
};

struct Breakpoint {
  uint64_t address = 0;
  std::optional<uint64_t> bytes;
  uint32_t accesses = 0;  // HW_BREAKPOINT_R, _W and _X.
};

// An event in perf's -e syntax. Each form may be followed by :MODIFIERS, or by /TERMS/MODIFIERS.
struct EventText {
  enum class Form : uint8_t {
    name,        // NAME
    terms,       // PMU/TERMS/ or EVENT/TERMS/
    pair,        // A tracepoint's SUBSYSTEM:NAME, or libpfm's EVENT:UNIT_MASK.
    numeric,     // TYPE:CONFIG
    breakpoint,  // mem:ADDRESS[/BYTES][:rwx]
  };

  Form form = Form::name;
  std::string head;  // The name or PMU, or what stands before the colon.
  std::string tail;  // What stands after it.
  Breakpoint breakpoint;
  std::vector<Term> terms;
  std::string named_event;  // From event=NAME, which is also among the terms as a bare word.
  std::string label;        // From name=.
  Modifiers modifiers;
  std::string modifier_letters;  // Those at its end.

  std::string tracepoint_name() const { return head + ":" + tail; }
  // Its name in the vendor's tables, which have a dot for libpfm's colon.
  std::string table_name() const { return form == Form::pair ? head + "." + tail : head; }
};

// These throw an InputError that names the cause.
EventText parse_event(std::string_view text);
std::vector<Term> parse_terms(std::string_view text);
Modifiers parse_modifiers(std::string_view letters);
void check_no_wildcard(std::string_view name);

// What it is published as: its name=, or else the text itself.
std::string event_label(const std::string& text);

// Nothing if the text is malformed.
std::optional<EventText> try_parse_event(std::string_view text);

bool has_wildcard(std::string_view name);

// The config word of a raw event such as r3c or r0xef. It needs a digit, so that `ref` and `read` stay words.
std::optional<uint64_t> raw_config(std::string_view name);

// For such a word, "; " and how to write that code. Otherwise empty.
std::string pointer_to_raw_event(std::string_view name);

// Whether a name=' has been opened, and not closed, after this text.
bool ends_in_quotes(std::string_view text, bool starts_in_quotes);

}  // namespace pmu
