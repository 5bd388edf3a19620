// bare-page FILE
// The least that a first scrape can do: joins the page's ready-made names and labels with their numbers, and
// compresses the result. Prints the CPU seconds that this takes, once the memory is mapped.

#include <err.h>
#include <fmt/core.h>
#include <libdeflate.h>

#include <charconv>
#include <ctime>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace {

struct Sample {
  std::string_view name_and_labels;
  double number = 0;
};

std::vector<Sample> samples_of(std::string_view page) {
  std::vector<Sample> samples;
  for (const std::string_view line : pmu::split(page, '\n')) {
    if (line.starts_with('#')) continue;
    const size_t number = line.rfind(' ') + 1;
    samples.push_back({line.substr(0, number), pmu::parse_double(line.substr(number)).value_or(0)});
  }
  return samples;
}

size_t write_page(const std::vector<Sample>& samples, std::vector<char>& text) {
  char* out = text.data();
  for (const auto& [name_and_labels, number] : samples) {
    out += name_and_labels.copy(out, name_and_labels.size());
    out = std::to_chars(out, text.data() + text.size(), number).ptr;
    *out++ = '\n';
  }
  return out - text.data();
}

}  // namespace

int main(int count, char** arguments) {
  const std::optional<std::string> page = count == 2 ? pmu::read_file(arguments[1]) : std::nullopt;
  if (!page) errx(2, "usage: bare-page FILE");
  const std::vector<Sample> samples = samples_of(*page);
  const std::shared_ptr<libdeflate_compressor> compressor(libdeflate_alloc_compressor(1),
                                                          libdeflate_free_compressor);
  std::vector<char> text(2 * page->size());
  std::vector<char> gzip(2 * page->size());

  const std::clock_t start = std::clock();
  const size_t size = write_page(samples, text);
  if (libdeflate_gzip_compress(compressor.get(), text.data(), size, gzip.data(), gzip.size()) == 0)
    errx(1, "cannot compress the page");
  fmt::print("{}\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}
