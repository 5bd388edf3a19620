#pragma once

#include <string>

#include "bind/machine.h"
#include "settings/flags.h"
#include "sources/job.h"

namespace pmu {

// The steps from flags to the pipeline, which all commands share. Each throws an InputError for bad settings.

// The config file's text; empty if there is no file.
std::string read_config_text(const Flags& flags);

// The config with the flags laid over it. The descriptor budget is left to the caller.
Job make_job(const Flags& flags, const std::string& config_text);

// Reads the machine and checks the job's names and formulas against it. It opens no counter.
Setup check_job(Job job);

// Whether any file exists in the pause folder.
bool pause_is_asked(const Flags& flags);

}  // namespace pmu
