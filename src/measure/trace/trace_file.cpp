#include "measure/trace/trace_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "measure/timing/stopwatch.hpp"
#include "runtime/system.hpp"

namespace shoal::measure {
namespace {

/// About 250 MB, which is as much as a browser opens.
constexpr std::int64_t most_events = 2'000'000;
constexpr std::size_t bytes_per_write = 64 << 10;

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

TraceFile::TraceFile(std::string path)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)),
      start_(now()),
      unwritten_(R"({"displayTimeUnit":"ns","traceEvents":[)") {
  if (file_ < 0) give_up();
  number_of("host");
}

TraceFile::~TraceFile() {
  unwritten_ += "\n]}\n";
  flush();
  if (file_ >= 0) ::close(file_);
}

int TraceFile::number_of(std::string_view place) {
  if (const auto found = places_.find(place); found != places_.end()) return found->second;
  const int number = static_cast<int>(places_.size()) + 1;
  unwritten_ += number == 1 ? "\n" : ",\n";
  unwritten_ += fmt::format(R"({{"ph":"M","name":"process_name","pid":{0},"tid":{0},"args":{{"name":{1}}}}})", number,
                            json_string(place));
  return places_[std::string(place)] = number;
}

void TraceFile::add(Track track, std::string_view category, std::string_view name, Span span, std::size_t bytes) {
  if (++events_ == most_events + 1)
    runtime::warn_once(fmt::format("the trace in {} ends after {} events", path_, most_events));
  if (file_ < 0 || events_ > most_events) return;
  const int place = number_of(track.place);
  constexpr int most_places = 100;  // Threads of different processes must have different numbers.
  unwritten_ += ",\n";
  unwritten_ +=
      fmt::format(R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}{}}})", category,
                  json_string(name), place, place + most_places * track.row, (span.start - start_) * 1e6,
                  span.seconds() * 1e6, bytes > 0 ? fmt::format(R"(,"args":{{"bytes":{}}})", bytes) : "");
  if (unwritten_.size() >= bytes_per_write) flush();
}

void TraceFile::flush() {
  for (std::string_view rest = unwritten_; file_ >= 0 && !rest.empty();) {
    const ssize_t written = ::write(file_, rest.data(), rest.size());
    if (written >= 0) rest.remove_prefix(static_cast<std::size_t>(written));
    if (written < 0 && errno != EINTR) give_up();
  }
  unwritten_.clear();
}

void TraceFile::give_up() {
  runtime::warn_once(fmt::format("can't write the trace to {} (SHOAL_TRACE): {}", path_, std::strerror(errno)));
  if (file_ >= 0) ::close(file_);
  file_ = -1;
}

}  // namespace shoal::measure
