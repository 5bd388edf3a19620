#include "report/metrics_page.h"

#include <libdeflate.h>

#include <new>

#include "report/exposition.h"

namespace pmu {
namespace {

// On this text the fastest level is within a few percent of zlib's default in size.
constexpr int kCompressionLevel = 1;

// Keeps the memory, which is already mapped, unless a connection is still sending from it.
void clear_or_replace(std::shared_ptr<fmt::memory_buffer>& buffer) {
  if (buffer.use_count() == 1) {
    buffer->clear();
  } else {
    buffer = std::make_shared<fmt::memory_buffer>();
  }
}

}  // namespace

Body MetricsPage::body(const Publication& publication, std::chrono::nanoseconds now, Encoding encoding) {
  const auto start = std::chrono::steady_clock::now();
  const bool stale = is_stale(publication.sampler, now);
  if (stale || shared_revision_ != publication.revision) {
    shared_revision_.reset();
    render(publication, stale);
    // With no fresh window to end its life, a shared page would freeze the process's own series.
    if (publication.sampler.window && !stale) shared_revision_ = publication.revision;
  }
  if (encoding == Encoding::gzip && !gzip_current_) compress();
  own_series_.observe_scrape(std::chrono::steady_clock::now() - start);
  const Buffer& buffer = encoding == Encoding::gzip ? gzip_ : text_;
  return {.bytes = {buffer->data(), buffer->size()}, .owner = buffer};
}

void MetricsPage::render(const Publication& publication, bool stale) {
  gzip_current_ = false;
  clear_or_replace(text_);
  TextWriter writer(*text_);
  if (const Snapshot* snapshot = publication.sampler.window.get()) {
    if (snapshot->table != layout_.table) layout_ = lay_out(snapshot->table);
    if (!stale) write_values(*snapshot, layout_, writer);
    write_window_identity(*snapshot, layout_, writer);
  }
  write_build_info(writer);
  own_series_.write(publication, stale, *text_);
}

void MetricsPage::compress() {
  if (!compressor_)
    compressor_.reset(libdeflate_alloc_compressor(kCompressionLevel), libdeflate_free_compressor);
  if (!compressor_) throw std::bad_alloc();
  clear_or_replace(gzip_);
  gzip_->reserve(libdeflate_gzip_compress_bound(compressor_.get(), text_->size()));
  gzip_->resize(libdeflate_gzip_compress(compressor_.get(), text_->data(), text_->size(), gzip_->data(),
                                         gzip_->capacity()));
  gzip_current_ = true;
}

}  // namespace pmu
