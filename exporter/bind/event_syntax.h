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
};

// An event in perf's -e syntax.
struct EventText {
  enum class Form : uint8_t {
    name,        // NAME or NAME:MODIFIERS
    terms,       // PMU/TERMS/MODIFIERS, or EVENT/TERMS/MODIFIERS
    tracepoint,  // SUBSYSTEM:NAME
  };

  Form form = Form::name;
  std::string head;  // The name, PMU or subsystem.
  std::string tracepoint;
  std::vector<Term> terms;
  Modifiers modifiers;

  // SUBSYSTEM:NAME
  std::string tracepoint_name() const;
};

// Both throw an InputError that names the cause.
EventText parse_event(std::string_view text);
std::vector<Term> parse_terms(std::string_view text);

}  // namespace pmu
