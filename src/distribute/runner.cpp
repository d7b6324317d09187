#include "distribute/runner.hpp"

#include <fmt/core.h>

#include "distribute/transfer.hpp"
#include "execute/runner.hpp"

namespace shoal::distribute {

using execute::Bindings;

/// A partition, with the memory and the local runners that it needs. Each rank plans and tunes its phases by itself,
/// which is safe because no message is sent from within one.
class Engine {
 public:
  /// Without options, each phase is planned as a statement outside compile() is.
  Engine(const ir::Program& program, Backend& backend, const Options* options, std::int64_t steps)
      : program_(program), backend_(backend), local_(backend.local), plan_(partition(program, backend.ranks, steps)) {
    for (const Phase& phase : plan_.phases) {
      Stage& stage = stages_.emplace_back(phase, local_);
      if (phase.program.statements.empty()) continue;
      if (options != nullptr) {
        stage.runner.emplace(phase.program, local_, *options);
      } else {
        stage.once.emplace(plan::make_plan(phase.program, local_.target()), local_, emit::Settings{.generic = true});
      }
    }
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() {
    for (const runtime::Memory& memory : owned_) {
      if (memory.handle != nullptr) local_.release(memory);
    }
  }

  [[nodiscard]] std::int64_t depth() const { return plan_.depth; }
  [[nodiscard]] bool has_one_phase() const { return stages_.size() == 1; }

  /// Finds each store, and takes the memory of those that are not the caller's.
  void bind(const Bindings& bindings) {
    owned_.resize(plan_.store_bytes.size());
    stores_.resize(owned_.size());
    for (std::size_t store = 0; store < owned_.size(); ++store) {
      if (plan_.store_bytes[store] > 0 && owned_[store].handle == nullptr)
        owned_[store] = local_.allocate(plan_.store_bytes[store]);
      stores_[store] = store < bindings.arrays.size() ? bindings.arrays[store] : &owned_[store];
    }
    for (Stage& stage : stages_) {
      for (std::size_t at = 0; at < stage.arrays.size(); ++at) stage.arrays[at] = &store(stage.phase.stores[at]);
    }
    for (const Log& log : plan_.logs) merged_.resize(std::max(merged_.size(), 3 * store(log.entries).bytes));
  }

  void prepare(const Bindings& bindings, std::int64_t steps) {
    // The tuner runs phases, so their halos and copies should hold real numbers.
    for (Stage& stage : stages_) {
      stage.at_start.perform(stores_);
      stage.before.perform(stores_);
      if (stage.runner)
        stage.runner->prepare({stage.arrays, bindings.scalars, bindings.first_step}, std::min(steps, plan_.depth));
    }
  }

  void run(const Bindings& bindings, std::int64_t steps) {
    for (const Log& log : plan_.logs) local_.zero(store(log.marks));
    for (Stage& stage : stages_) stage.at_start.perform(stores_);
    for (std::int64_t done = 0, rounds = ir::ceil_div(steps, plan_.depth); rounds > 0; --rounds) {
      const std::int64_t count = ir::ceil_div(steps - done, rounds);
      for (Stage& stage : stages_) {
        stage.before.perform(stores_);
        stage.run({stage.arrays, bindings.scalars, bindings.first_step + done}, count);
        stage.after.perform(stores_);
      }
      done += count;
    }
    for (const Log& log : plan_.logs) merge(log);
  }

  std::string source() {
    const auto traffic = [](const Messages& messages) {
      std::size_t bytes = 0;
      for (const Message& message : messages.sent) bytes += dense_bytes(message.place);
      return fmt::format("{} bytes in {} messages", bytes, messages.sent.size());
    };
    std::string text = fmt::format("// rank {} of {}: {} phases, {} steps to an exchange\n", backend_.ranks.mine,
                                   backend_.ranks.count, stages_.size(), plan_.depth);
    for (Stage& stage : stages_) {
      text += fmt::format("\n// phase: sends {} before it, {} after it, and {} once a run\n",
                          traffic(stage.phase.before), traffic(stage.phase.after), traffic(stage.phase.at_start));
      if (stage.runner) text += stage.runner->source();
    }
    return text;
  }

 private:
  struct Stage {
    Stage(const Phase& planned, runtime::Backend& device)
        : phase(planned),
          at_start(phase.at_start, device),
          before(phase.before, device),
          after(phase.after, device),
          arrays(phase.stores.size()) {}

    void run(const Bindings& bindings, std::int64_t steps) {
      if (runner) runner->run(bindings, steps);
      if (!once) return;
      once->load();
      once->allocate();
      once->run(bindings, steps);
    }

    const Phase& phase;
    Exchange at_start, before, after;
    std::vector<runtime::Memory*> arrays;
    std::optional<execute::Runner> runner;
    std::optional<execute::Executable> once;
  };

  runtime::Memory& store(int which) { return *stores_[static_cast<std::size_t>(which)]; }

  /// Just one rank has marked each entry that was written, so their bits add up to the entries.
  void merge(const Log& log) {
    const ir::Layout& whole = program_.buffer(log.array).layout;
    const auto count = static_cast<std::size_t>(whole.shape.count()), size = dense_bytes(whole) / count;
    std::byte *const entries = merged_.data(), *const marks = entries + count * size, *const share = marks + count;
    download(local_, entries, store(log.entries), ir::Layout::dense(whole.type, whole.shape));
    download(local_, marks, store(log.marks), ir::Layout::dense(DType::boolean, whole.shape));
    for (std::size_t at = 0; at < count; ++at) {
      if (marks[at] == std::byte{0}) std::fill_n(entries + at * size, size, std::byte{0});
    }
    mpi::combine_bits({entries, share});

    const ir::Box mine = owned_by(whole.shape, backend_.ranks.mine, backend_.ranks.count);
    const ir::Layout place = stored_part(whole, backend_.ranks).layout_of(mine);
    const auto first = static_cast<std::size_t>(mine[0].first * (whole.shape.count() / whole.shape[0]));
    download(local_, share, store(log.array), place);
    for (std::size_t at = 0; at < static_cast<std::size_t>(mine.points()); ++at) {
      if (marks[first + at] != std::byte{0}) std::copy_n(entries + (first + at) * size, size, share + at * size);
    }
    upload(local_, store(log.array), place, share);
  }

  const ir::Program& program_;
  Backend& backend_;
  runtime::Backend& local_;
  Partition plan_;
  std::deque<Stage> stages_;
  std::vector<runtime::Memory> owned_;
  std::vector<runtime::Memory*> stores_;
  std::vector<std::byte> merged_;  // Room for a log's entries, its marks, and this rank's share of it.
};

Runner::Runner(ir::Program program, Backend& backend, const Options& options)
    : program_(std::move(program)),
      backend_(backend),
      options_(options),
      engine_(std::make_unique<Engine>(program_, backend_, &options_, planned_steps_)) {}

Runner::~Runner() = default;

Engine& Runner::engine_for(const Bindings& bindings, std::int64_t steps) {
  // Halos that were as deep as the run was long may go deeper for a longer one.
  if (steps >= 2 * planned_steps_ && engine_->depth() == planned_steps_ && engine_->has_one_phase()) {
    engine_ = std::make_unique<Engine>(program_, backend_, &options_, steps);
    planned_steps_ = steps;
  }
  engine_->bind(bindings);
  return *engine_;
}

void Runner::prepare(const Bindings& bindings, std::int64_t steps) {
  engine_for(bindings, steps).prepare(bindings, steps);
}

void Runner::run(const Bindings& bindings, std::int64_t steps) { engine_for(bindings, steps).run(bindings, steps); }

std::string Runner::source() { return engine_->source(); }

void run_once(const ir::Program& program, Backend& backend, const Bindings& bindings) {
  Engine engine(program, backend, nullptr, 1);
  engine.bind(bindings);
  engine.run(bindings, 1);
}

}  // namespace shoal::distribute
