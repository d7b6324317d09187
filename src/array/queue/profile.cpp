#include "array/queue/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <vector>

#include "runtime/system.hpp"
#include "schedule/plan.hpp"
#include "support/readable.hpp"

namespace shoal::queue {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_rows = 20;

struct Cost {
  std::int64_t count = 0;
  std::int64_t prebuilt = 0;
  double seconds = 0;
  std::string remark;
};

/// By place and cause.
using Costs = std::map<std::pair<std::string, std::string>, Cost>;

Costs &waits = *new Costs, &fallbacks = *new Costs, &loops = *new Costs;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

std::string text_of(const Line& line) {
  return line.file != nullptr ? fmt::format("{}:{}", line.file, line.number) : "?";
}

void book_on_caller(Costs& costs, const std::string& cause, double seconds) {
  Cost& cost = costs[{text_of(interpreter.line_of_caller != nullptr ? interpreter.line_of_caller() : Line()), cause}];
  ++cost.count;
  cost.seconds += seconds;
}

std::string table_of(const Costs& costs, std::string_view title, std::string_view unit) {
  if (costs.empty()) return {};
  std::vector<const Costs::value_type*> rows;
  for (const auto& row : costs) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater(), [](const auto* row) { return row->second.seconds; });
  std::string text = fmt::format("{}\n{:>10} {:>9}\n", title, "time", unit);
  for (const auto* row : std::span(rows).first(std::min(rows.size(), most_rows))) {
    const auto& [what, cost] = *row;
    text += fmt::format("{:>10} {:>9}  {}  {}", readable_seconds(cost.seconds), cost.count, what.first, what.second);
    if (!cost.remark.empty()) text += ": " + cost.remark;
    if (cost.prebuilt > 0) text += fmt::format("; {} by prebuilt kernels", cost.prebuilt);
    text += '\n';
  }
  if (rows.size() > most_rows) text += fmt::format("  and {} cheaper ones\n", rows.size() - most_rows);
  return text + '\n';
}

}  // namespace

bool is_profiling() {
  static const bool is_on = [] {
    const std::string value = runtime::environment("SHOAL_PROFILE");
    return !value.empty() && value != "0" && std::atexit([] { fmt::print(stderr, "{}", profile_text()); }) == 0;
  }();
  return is_on;
}

void note_fallback(const std::string& name, double seconds) { book_on_caller(fallbacks, name, seconds); }

std::string profile_text() {
  return table_of(loops, "Plain loops", "turns") +
         table_of(waits, "Lines that waited for the queue, with the work that it did meanwhile", "waits") +
         table_of(fallbacks, "Calls that fell back to NumPy", "calls");
}

Wait::Wait(const char* cause) : cause_(is_profiling() ? cause : nullptr) {
  if (cause_ != nullptr) start_ = Clock::now();
}

Wait::~Wait() {
  if (cause_ != nullptr) book_on_caller(waits, fmt::format("for {}", cause_), seconds_since(start_));
}

LoopNote::LoopNote(Instructions body, bool repeats) : is_loop(repeats) {
  if (!is_profiling()) return;
  start = Clock::now();
  first = last = std::ranges::max_element(body, {}, &Instruction::cells)->line;
  for (const Instruction& instruction : body) {
    if (instruction.line.file != first.file) continue;
    first.number = std::min(first.number, instruction.line.number);
    last.number = std::max(last.number, instruction.line.number);
  }
}

void LoopNote::describe(const schedule::Plan& plan) {
  if (!is_loop) return;
  schedule = plan.description;
  const bool is_blocked = plan.description.starts_with("stream") || plan.description.starts_with("resident");
  if (!plan.why_not_blocked.empty()) {
    schedule += "; not blocked in time: " + plan.why_not_blocked;
  } else if (is_blocked) {
    schedule = "blocked in time; " + schedule;
  }
}

void LoopNote::book() const {
  const std::string place = text_of(first) + (last.number > first.number ? fmt::format("-{}", last.number) : "");
  Cost& cost = loops[{place, is_loop ? "loop" : "one turn at a time"}];
  cost.count += prebuilt_turns + compiled_turns;
  cost.prebuilt += prebuilt_turns;
  cost.seconds += seconds_since(start);
  if (!schedule.empty()) cost.remark = schedule;
  if (!failure.empty()) cost.remark = "not compiled: " + failure;
}

}  // namespace shoal::queue
