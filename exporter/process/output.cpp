#include "process/output.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "base/files.h"
#include "base/input_error.h"

namespace pmu {

Output::Output(const std::string& path) {
  if (path.empty() || path == "-" || path == "/dev/stdout") return;
  file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666));
  if (!file_) throw InputError(fmt::format("--output: cannot write {}: {}", path, error_text(errno)));
}

int Output::number() const {
  return file_ ? file_.get() : STDOUT_FILENO;
}

size_t Output::width() const {
  winsize size{};
  return ioctl(number(), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void Output::write(std::string_view text) const {
  const auto fail = [] {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  };
  struct stat status{};
  if (file_ && fstat(number(), &status) == 0 && S_ISREG(status.st_mode) && ftruncate(number(), 0) != 0)
    fail();
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(number(), text.data(), text.size()));
    if (written < 0) fail();
    text.remove_prefix(written);
  }
}

}  // namespace pmu
