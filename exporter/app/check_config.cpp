#include <fmt/core.h>

#include "app/commands.h"
#include "process/capabilities.h"
#include "process/output.h"
#include "report/page.h"
#include "settings/setup.h"
#include "settings/web_config_file.h"

namespace pmu {

int run_check_config(const Flags& flags) {
  Job job = make_job(flags, read_config_text(flags));
  const WebConfigFile checked(flags.web.config_file);
  raise_capabilities();
  check_job(std::move(job));

  Page page(0);
  for (const std::string& file : {flags.config_file, flags.web.config_file}) {
    if (!file.empty()) page.paragraph(0, fmt::format("{}: OK", file));
  }
  if (page.text().empty())
    page.paragraph(0, "The flags are OK; no --config.file or --web.config.file was given.");
  Output().write(page.text());
  return 0;
}

}  // namespace pmu
