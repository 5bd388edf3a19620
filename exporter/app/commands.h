#pragma once

#include "settings/flags.h"

namespace pmu {

// Each returns the exit status, and throws an InputError for bad settings.
int run_serve(const Flags& flags);
int run_once(const Flags& flags);
int run_list(const Flags& flags);
int run_explain(const Flags& flags);
int run_check_config(const Flags& flags);
int run_probe(const Flags& flags);

}  // namespace pmu
