#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/descriptor.h"
#include "base/text.h"

namespace pmu {

std::optional<std::string> read_file(const std::string& path, size_t most_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 16384> buffer;
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
    if (size < 0) return std::nullopt;
    if (size == 0) return content;
    content.append(buffer.data(), size);
    if (content.size() > most_bytes) {
      errno = EFBIG;
      return std::nullopt;
    }
  }
}

std::string read_value(const std::string& path) {
  constexpr size_t kLargestValueBytes = 65536;
  const std::string content = read_file(path, kLargestValueBytes).value_or("");
  // Some kernels end a list of CPUs with a NUL.
  return std::string(trim(std::string_view(content).substr(0, content.find('\0'))));
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  // Each window lists a folder, and a directory_iterator would build and parse a whole path for each name.
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

bool path_exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

std::string error_text(int error) {
  return std::generic_category().message(error);
}

}  // namespace pmu
