// The one interceptor. It serves explain(), SHOAL_TRACE and SHOAL_PROFILE, alone or together.
#include "measure/trace/recorder.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "measure/explain/diagnosis.hpp"
#include "measure/timing/stopwatch.hpp"
#include "measure/trace/trace_file.hpp"
#include "runtime/system.hpp"
#include "runtime/transport/launcher.hpp"

namespace shoal::measure {
namespace {

using runtime::Backend;
using runtime::Call;
using Kind = Call::Kind;
using Work = std::function<void()>;

constexpr std::size_t largest_queued_upload = 256 << 10;

int thread_number() {
  static std::atomic<int> threads{0};
  thread_local const int number = threads++;
  return number;
}

/// Ranks share their variables, so each but the first puts its number in: "trace.2.json".
std::filesystem::path file_of_this_rank(std::filesystem::path file) {
  const int rank = transport::this_launch().rank;
  return rank > 0 ? file.replace_extension(std::to_string(rank) + file.extension().string()) : file;
}

Span span_of(const Work& work) {
  const double start = now();
  work();
  return {start, now()};
}

class Recorder final : public runtime::Interceptor {
 public:
  void launch(Backend& device, const runtime::Launch& launch) override {
    if (launch.tasks <= 0) return;
    if (launch.subnormals != nullptr) {  // Only the tuner's trials bring a watch of their own.
      const auto as_tuning = [](Tally& tally) { return &tally.tuning_seconds; };
      return run(device, "kernel", "tuning", 0, as_tuning, [&] { device.launch(launch); });
    }
    runtime::SubnormalWatch watch{.flush = flushes_subnormals()};
    runtime::Launch watched = launch;
    watched.subnormals = &watch;
    const auto book = [&](Tally& tally) {
      KernelRecord& record = tally.add(device, launch);
      record.met_subnormals = record.met_subnormals || watch.met;
      return &record.seconds;
    };
    run(device, "kernel", launch.kernel->source.name, 0, book, [&] { device.launch(watched); });
  }

  void call(Backend& device, const Call& call, const Work& perform) override {
    if (device.target().dialect == Dialect::reference) return perform();
    const std::string_view name = name_of(call);
    const Book as_kernel = [&](Tally& tally) { return &tally.add(device, call).seconds; };
    const Book as_transfer = [&](Tally& tally) { return &tally.add_transfer(device, call).seconds; };
    switch (call.kind) {
      case Kind::zero:
      case Kind::copy:
      case Kind::library: return run(device, "kernel", name, call.bytes, as_kernel, perform);
      case Kind::upload:
        if (device.target().dialect == Dialect::cuda && call.bytes <= largest_queued_upload)
          return run(device, "transfer", name, call.bytes, as_transfer, perform);
        [[fallthrough]];
      case Kind::download:
        wait_for(device);  // Or the copy would be charged with the kernels before it.
        return run_on_host("transfer", name, call.bytes, as_transfer, perform, &device);
      case Kind::start_upload:
      case Kind::start_download: return run_on_host("transfer", name, call.bytes, as_transfer, perform);
      case Kind::finish_upload:
      case Kind::finish_download: return run_on_host("waiting", name, 0, as_transfer, perform);
      case Kind::wait: wait_for(device); return perform();
      case Kind::compile:
      case Kind::allocate: lane_of(device); return run_on_host(name, name, call.bytes, {}, perform);
    }
  }

  void start_from_environment() {
    const std::lock_guard lock(books_);
    if (const std::string path = runtime::environment("SHOAL_TRACE"); !path.empty())
      trace_.emplace(file_of_this_rank(path));
    if (const std::string wanted = runtime::environment("SHOAL_PROFILE"); !wanted.empty() && wanted != "0")
      profile_ = &whole_process_;
    start_ = now();
    install();
    if (!trace_ && profile_ == nullptr) return;
    std::atexit(finish_process);
    ::pthread_atfork(nullptr, nullptr, [] {
      is_child_ = true;
      runtime::interceptor = nullptr;
    });
  }

  void observe(Tally* tally, Observation::Rules rules) {
    const std::lock_guard lock(books_);
    observed_ = tally;
    rules_ = rules;
    observer_ = std::this_thread::get_id();
    install();
  }

  /// A device's error shows again at the program's next wait.
  void drain() noexcept {
    std::unique_lock books(books_);
    const std::map<Backend*, Lane*> lanes = lanes_;
    books.unlock();
    for (const auto& [device, lane] : lanes) {
      try {
        const std::lock_guard lock(lane->mutex);
        lane->timer.drain();
      } catch (const std::exception&) {
      }
    }
  }

  static Recorder& instance() {
    static auto& recorder = *new Recorder;
    return recorder;
  }

 private:
  /// Enters a piece of work in a tally, and says where its time goes.
  using Book = std::function<double*(Tally&)>;
  using Totals = std::array<double*, 2>;
  struct Lane {
    std::mutex mutex;  ///< Taken before books_.
    QueueTimer timer;
  };

  void install() {
    const bool wanted = observed_ != nullptr || (!is_child_ && (trace_ || profile_ != nullptr));
    runtime::interceptor = wanted ? this : nullptr;
  }

  [[nodiscard]] bool is_observed() const {
    return observed_ != nullptr && (!rules_.only_this_thread || observer_ == std::this_thread::get_id());
  }

  bool flushes_subnormals() {
    const std::lock_guard lock(books_);
    return is_observed() && rules_.flush_subnormals;
  }

  Lane& lane_of(Backend& device) {
    const std::lock_guard lock(books_);
    if (const auto found = lanes_.find(&device); found != lanes_.end()) return *found->second;
    // At exit it would be too late to compile, and a handler registered now runs before the driver's own.
    if (profile_ != nullptr) start_ += seconds_of([&] { limits_of(device); });
    if (trace_ || profile_ != nullptr) std::atexit(finish_process);
    return *(lanes_[&device] = new Lane{{}, QueueTimer([&device] { return device.make_clock(); })});
  }

  Totals enter(const Book& book) {
    if (!book) return {};
    return {profile_ != nullptr ? book(*profile_) : nullptr, is_observed() ? book(*observed_) : nullptr};
  }

  static void charge(const Totals& totals, Span span) {
    for (double* total : totals) {
      if (total != nullptr) *total += span.seconds();
    }
  }

  void trace_host(std::string_view category, std::string_view name, Span span, std::size_t bytes = 0) {
    if (trace_ && !is_child_) trace_->add({"host", thread_number()}, category, name, span, bytes);
  }

  void trace_device(const Backend& device, int row, std::string_view category, std::string_view name, Span span,
                    std::size_t bytes) {
    if (trace_ && !is_child_) trace_->add({device.name(), row}, category, name, span, bytes);
  }

  /// For work that is done when `perform` returns. It shows on the track of a `device` too.
  void run_on_host(std::string_view category, std::string_view name, std::size_t bytes, const Book& book,
                   const Work& perform, const Backend* device = nullptr) {
    const Span span = span_of(perform);
    const std::lock_guard lock(books_);
    charge(enter(book), span);
    if (category == "compile") compile_seconds_ += span.seconds();
    if (!trace_) return;
    if (device != nullptr) trace_device(*device, 1 + thread_number(), category, name, span, bytes);
    const bool is_kernel = category == "kernel";
    trace_host(is_kernel ? "launch" : category, is_kernel ? "run " + std::string(name) : name, span, bytes);
  }

  void run(Backend& device, std::string_view category, std::string_view name, std::size_t bytes, const Book& book,
           const Work& perform) {
    Lane& lane = lane_of(device);
    if (!device.target().is_gpu()) return run_on_host(category, name, bytes, book, perform, &device);

    const std::lock_guard lock(lane.mutex);
    std::unique_lock books(books_);
    QueueTimer::Report report = [=, this, &device, label = trace_ ? std::string(name) : std::string(),
                                 totals = enter(book)](Span span) {
      const std::lock_guard inner(books_);
      charge(totals, span);
      trace_device(device, 0, category, label, span, bytes);
    };
    books.unlock();
    const double start = now();
    const bool held_up = lane.timer.time(perform, std::move(report));
    books.lock();
    if (!trace_) return;
    trace_host(held_up ? "waiting" : "launch", held_up ? "waiting on a full queue" : "launch " + std::string(name),
               {start, now()});
  }

  void wait_for(Backend& device) {
    Lane& lane = lane_of(device);
    const double start = now();
    const std::lock_guard lock(lane.mutex);
    if (!lane.timer.drain()) return;
    const std::lock_guard books(books_);
    trace_host("waiting", name_of({Kind::wait}), {start, now()});
  }

  static void finish_process() {
    if (is_child_) return;
    Recorder& recorder = instance();
    recorder.drain();
    const std::lock_guard lock(recorder.books_);
    recorder.trace_.reset();
    Tally* const profile = std::exchange(recorder.profile_, nullptr);
    recorder.install();
    if (profile == nullptr) return;
    Findings findings = profile->take(1);
    findings.subject = Findings::Subject::process;
    const double preparing = recorder.compile_seconds_ + profile->tuning_seconds;
    findings.timing = {.median_seconds = now() - recorder.start_ - preparing, .compile_seconds = preparing};
    std::fputs(text_of(diagnose(std::move(findings))).c_str(), stderr);
  }

  static inline bool is_child_ = false;  // Of a fork, which must leave its parent's file and devices alone.

  std::mutex books_;
  std::map<Backend*, Lane*> lanes_;
  std::optional<TraceFile> trace_;
  Tally whole_process_;
  Tally* profile_ = nullptr;
  double start_ = 0, compile_seconds_ = 0;
  Tally* observed_ = nullptr;
  Observation::Rules rules_;
  std::thread::id observer_;
};

}  // namespace

Observation::Observation(Tally& tally, Rules rules) { Recorder::instance().observe(&tally, rules); }

Observation::~Observation() {
  Recorder::instance().observe(nullptr, {});
  Recorder::instance().drain();
}

}  // namespace shoal::measure

void shoal::runtime::intercept_as_environment_asks() { measure::Recorder::instance().start_from_environment(); }
