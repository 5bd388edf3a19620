#include "process/output.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "base/files.h"
#include "base/input_error.h"
#include "process/signals.h"

namespace pmu {
namespace {

[[noreturn]] void fail(int error) {
  throw std::system_error(error, std::generic_category(), "cannot write the output");
}

bool write_at(int file, size_t offset, std::string_view text) {
  return lseek(file, static_cast<off_t>(offset), SEEK_SET) >= 0 && write_all(file, text);
}

// In place, since a rename would need the right to write to the folder, and would not keep links, mounts,
// the owner or access lists.
void replace_content(int file, int reader, off_t old_size, std::string_view text) {
  const size_t overlap = std::min<size_t>(old_size, text.size());
  std::string overwritten(overlap, '\0');
  overwritten.resize(std::max<ssize_t>(pread(reader, overwritten.data(), overlap, 0), 0));
  std::signal(SIGXFSZ, SIG_IGN);
  // What needs new room goes first, so that a full disk mostly shows before anything is overwritten.
  if (write_at(file, overlap, text.substr(overlap)) && write_at(file, 0, text.substr(0, overlap)) &&
      ftruncate(file, std::ssize(text)) == 0) {
    return;
  }
  const int error = errno;
  if (ftruncate(file, old_size) == 0) write_at(file, 0, overwritten);
  fail(error);
}

}  // namespace

void reserve_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // A new descriptor gets the lowest free number.
    if (fcntl(number, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0) fail(errno);
  }
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, text.data(), text.size()));
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (pollfd room{.fd = descriptor, .events = POLLOUT}; errno != EAGAIN || poll(&room, 1, -1) < 0) {
      return false;
    }
  }
  return true;
}

size_t write_in_time(int descriptor, std::string_view text, std::chrono::milliseconds patience) {
  pollfd room{.fd = descriptor, .events = POLLOUT};
  if (poll(&room, 1, static_cast<int>(patience.count())) <= 0) return 0;
  // The room may be less than the text, or go to another writer.
  const Interruptions interruptions(std::max(patience, std::chrono::milliseconds(10)));
  return std::max<ssize_t>(write(descriptor, text.data(), text.size()), 0);
}

Output::Output(const std::string& path) {
  if (path.empty() || path == "-" || path == "/dev/stdout") return;
  file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666));
  if (!file_) throw InputError(fmt::format("--output: cannot write {}: {}", path, error_text(errno)));
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error))
    old_content_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

int Output::number() const {
  return file_ ? file_.get() : STDOUT_FILENO;
}

size_t Output::width() const {
  winsize size{};
  return ioctl(number(), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void Output::write(std::string_view text) const {
  if (struct stat status{}; file_ && fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode)) {
    replace_content(file_.get(), old_content_.get(), status.st_size, text);
  } else if (!write_all(number(), text)) {
    fail(errno);
  }
}

}  // namespace pmu
