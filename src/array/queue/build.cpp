#include "array/queue/build.hpp"

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdlib>
#include <map>
#include <thread>

#include "array/queue/statements.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "lower/lower.hpp"
#include "lower/scratch.hpp"
#include "support/interruption.hpp"

namespace shoal::queue {
namespace {

using detail::Access;
using detail::NodePtr;
using Kind = Variation::Kind;

class Builder {
 public:
  Builder(const Piece& piece, const std::vector<Variation>& variations)
      : piece_(piece), variations_(variations), buffers_(piece.variables.size()), cells_(piece.numbers.size()) {
    for (int at = 0; at < std::ssize(variations); ++at) {
      if (variations[at].kind != Kind::table) continue;
      auto table = std::ranges::find(signature_.tables, piece.numbers[at].type, &Signature::Table::type);
      if (table == signature_.tables.end()) table = signature_.tables.insert(table, {piece.numbers[at].type});
      table->numbers.push_back(at);
    }
  }

  std::pair<ir::Program, Signature> run() && {
    const detail::Recording recording = detail::record([&] { submit(); });
    detail::Survey survey;
    survey.take(recording.id, recording.events, 0, detail::Survey::Purpose::program);
    ir::Program program = detail::lower(recording.events, survey, false);
    std::vector<bool> is_scratch;
    for (const detail::Buffer* buffer : survey.buffers()) {
      const auto at = std::ranges::find(bound_, buffer) - bound_.begin();
      const bool is_bound = at < std::ssize(bound_);
      if (is_bound) signature_.arrays.push_back(static_cast<int>(at));
      program.fields[is_scratch.size()].pinned = at < std::ssize(piece_.variables) && piece_.variables[at].is_pinned;
      is_scratch.push_back(!is_bound);
    }
    for (const detail::Node* scalar : survey.scalars())
      signature_.scalars.push_back(static_cast<int>(std::ranges::find(cells_, scalar->cell) - cells_.begin()));
    detail::make_temporary(program, is_scratch);
    return {std::move(program), std::move(signature_)};
  }

 private:
  void submit() {
    for (std::size_t at = 0; at < piece_.variables.size(); ++at) {
      const Piece::Variable& variable = piece_.variables[at];
      if (variable.is_input || (variable.is_kept && !piece_.is_loop))
        buffers_[at] = recorded_buffer(variable.type, variable.frame);
      if (variable.is_collected) collected_[at] = recorded_buffer(variable.type, {rows_of(variable)});
      bound_.push_back((variable.is_collected ? collected_[at] : buffers_[at]).get());
    }
    std::vector<NodePtr> numbers;
    for (std::size_t at = 0; at < variations_.size(); ++at) numbers.push_back(number(at));
    for (const Signature::Table& table : signature_.tables) {
      const Shape shape{table_rows, table.numbers.size()};
      const std::shared_ptr<detail::Buffer> buffer = recorded_buffer(table.type, {shape});
      bound_.push_back(buffer.get());
      const Expr values = Access::view(buffer, detail::select_all(shape));
      for (std::size_t column = 0; column < table.numbers.size(); ++column)
        numbers[table.numbers[column]] = Access::node(values(step_index() % table_rows, column));
    }
    submit_turn(piece_, buffers_, numbers, false);
    for (const auto& [variable, cells] : collected_) {
      const detail::Subscript turn(step_index() % table_rows);
      const detail::Selection row = detail::subscripted(detail::select_all(cells->layout.shape), {&turn, 1}, nullptr);
      const detail::Selection all = detail::select_all(buffers_[variable]->layout.shape);
      detail::submit({.target = detail::make_read(cells, row), .value = detail::make_read(buffers_[variable], all)});
    }
  }

  NodePtr number(std::size_t at) {
    const auto [kind, value] = variations_[at];
    const DType type = piece_.numbers[at].type;
    if (kind == Kind::table) return nullptr;
    if (kind == Kind::fixed) return detail::make_number(ir::Scalar::of(value), type, false);
    auto argument = detail::make_node(detail::Node::Kind::parameter, argument_type(type), {});
    argument->cell = cells_[at] = std::make_shared<detail::Cell>();
    if (kind == Kind::argument) return detail::make_cast(argument, type);
    return Access::node(Access::expr(argument) + value * step_index());
  }

  const Piece& piece_;
  const std::vector<Variation>& variations_;
  Signature signature_;
  Buffers buffers_;
  std::map<std::size_t, std::shared_ptr<detail::Buffer>> collected_;
  std::vector<const detail::Buffer*> bound_;
  std::vector<std::shared_ptr<detail::Cell>> cells_;
};

/// Its thread lives only while there is work.
class Worker {
 public:
  void add(std::packaged_task<Built()> task, double worth) {
    const std::scoped_lock lock(mutex_);
    tasks_.emplace(worth, std::move(task));
    worth_ += worth;
    if (is_busy_) return;
    if (thread_.joinable()) thread_.join();
    thread_ = std::thread([this] { work(); });
    is_busy_ = true;
  }

  void wait(double most_seconds) {
    using Clock = std::chrono::steady_clock;
    for (const auto start = Clock::now(); std::chrono::duration<double>(Clock::now() - start).count() < most_seconds;) {
      std::unique_lock lock(mutex_);
      if (is_idle_.wait_for(lock, Interruptible::interval, [this] { return !is_busy_; })) return;
      lock.unlock();
      Interruptible::check();
    }
  }

  void stop() {
    is_stopped_ = true;
    if (thread_.joinable()) thread_.join();
  }

  [[nodiscard]] bool is_busy() const { return is_busy_; }
  [[nodiscard]] double worth() {
    const std::scoped_lock lock(mutex_);
    return worth_;
  }

 private:
  void work() {
    const Interruptible interruptible([this] { return is_stopped_.load(); });
    std::unique_lock lock(mutex_);
    while (!tasks_.empty() && !is_stopped_) {
      auto task = tasks_.extract(tasks_.begin());
      lock.unlock();
      task.mapped()();
      const double worth = std::exchange(task, {}).key();
      lock.lock();
      worth_ -= worth;
    }
    is_busy_ = false;
    is_idle_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable is_idle_;
  std::multimap<double, std::packaged_task<Built()>, std::greater<>> tasks_;
  double worth_ = 0;
  std::thread thread_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> is_stopped_ = false;
};

Worker* worker = nullptr;
std::atomic<bool> was_cut_short = false;

Worker& the_worker() {
  [[maybe_unused]] static const bool is_registered = [] {
    ::pthread_atfork(nullptr, nullptr, [] {
      was_cut_short = was_cut_short || (worker != nullptr && worker->is_busy());
      worker = nullptr;
    });
    return std::atexit(stop_builds) == 0;
  }();
  // The main thread's own objects go before any static, which a build may be using.
  thread_local const struct Stopper {
    ~Stopper() {
      if (::gettid() == ::getpid()) stop_builds();
    }
  } stopper;
  if (worker == nullptr) worker = new Worker;
  return *worker;
}

}  // namespace

Shape rows_of(const Piece::Variable& variable) {
  Shape shape{table_rows};
  for (const std::int64_t length : variable.frame.shape) shape.push_back(length);
  return shape;
}

std::pair<ir::Program, Signature> lower_piece(const Piece& piece, const std::vector<Variation>& variations) {
  return Builder(piece, variations).run();
}

std::future<Built> start_build(const Piece& piece, std::vector<Variation> variations, std::int64_t turns,
                               double worth) {
  std::packaged_task<Built()> task([piece, chosen = std::move(variations), turns] {
    auto [program, signature] = lower_piece(piece, chosen);
    auto runner = std::make_unique<execute::Runner>(std::move(program), device(), Options{.contract = false});
    const std::int64_t most_turns = std::min(runner->plan_ahead(turns), table_rows);
    return Built{std::move(signature), std::move(runner), most_turns};
  });
  std::future<Built> built = task.get_future();
  the_worker().add(std::move(task), worth);
  return built;
}

void wait_for_builds(double most_seconds) {
  if (worker != nullptr) worker->wait(most_seconds);
}

double worth_of_builds() { return worker != nullptr ? worker->worth() : 0; }

void stop_builds() {
  was_cut_short = true;
  if (worker != nullptr) worker->stop();
}

bool can_build() { return !was_cut_short; }

}  // namespace shoal::queue
