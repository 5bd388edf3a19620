#pragma once

#include <string>

#include "report/series_layout.h"
#include "report/text_writer.h"

namespace pmu {

// The series of a window that is fresh. The layout is that of the snapshot's table.
void write_values(const Snapshot& snapshot, const SeriesLayout& layout, TextWriter& writer);

// These are served for a stale window too.
void write_window_identity(const Snapshot& snapshot, const SeriesLayout& layout, TextWriter& writer);
void write_build_info(TextWriter& writer);

// All three, as a page without a server's own series.
std::string render_prometheus(const Snapshot& snapshot);

}  // namespace pmu
