#pragma once

#include <map>
#include <string>

#include "measure/trace/queue_timer.hpp"

namespace shoal::measure {

/// A timeline in Chrome's trace event format, written as it grows. A failure to write is a warning.
class TraceFile {
 public:
  /// Perfetto shows each `place` as a process, and its rows as threads.
  struct Track {
    std::string_view place;
    int row = 0;
  };

  explicit TraceFile(std::string path);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile();

  void add(Track track, std::string_view category, std::string_view name, Span span, std::size_t bytes = 0);

 private:
  int number_of(std::string_view place);
  void flush();
  void give_up();

  std::string path_;
  int file_;
  double start_;
  std::string unwritten_;
  std::map<std::string, int, std::less<>> places_;
  std::int64_t events_ = 0;
};

}  // namespace shoal::measure
