#pragma once

#include "array/gradient/tape.hpp"
#include "lower/survey.hpp"

namespace shoal::detail {

/// Lowered statements as a tape takes them: blocks, and the loops around them. A loop whose body is one block is one
/// run of that block, and is blocked in time. Any other is taken turn by turn:
///
///     a;  repeat(50, b);  c      for 2 steps      becomes      a,  b for 50 steps,  c,  a,  b for 50 steps,  c
class Routine {
 public:
  /// What a run works on, in the order of the survey, without its scratch.
  struct Operands {
    std::vector<std::shared_ptr<Buffer>> arrays;
    std::vector<ir::Scalar> scalars;
    std::vector<const Cell*> params;  ///< Those that the tape watches.
  };
  /// The work of a statement that stands for other statements. They run on the arrays that it is given.
  struct Call : OpaqueWork {
    [[nodiscard]] std::string_view name() const override { return "Program::run"; }
    void run(std::span<void* const> handles) final;
    virtual void run_on(Tape& tape, std::span<const std::shared_ptr<Buffer>> arrays) = 0;
  };

  struct Source {
    std::span<const Event> events;
    const Survey& survey;
    const std::vector<bool>& is_scratch;
    Options options;
    bool repeats_count_steps = false;  ///< As the outermost ones do outside compile().
  };

  /// It serves any tape that watches the same Params.
  Routine(const Source& source, const Tape& tape);
  /// From a lowered step with so many `scalars`, of which the `watched` are Params of the tape.
  Routine(ir::Program step, runtime::Backend& backend, int scalars, std::vector<int> watched = {},
          const Options& options = {}, bool repeats_count_steps = false);

  /// One that an earlier tape has made for the like of these statements, if any has.
  static std::shared_ptr<Routine> of(const Source& source, const Tape& tape);
  /// The survey's arrays, and its scalars as they are now.
  static Operands operands_of(const Source& source, const Tape& tape);

  void run(Tape& tape, Operands operands, std::int64_t first_step, std::int64_t steps);

 private:
  struct Part;
  struct Loop {
    ir::Stage region;
    bool counts_steps = false;
    std::set<std::int64_t> periods;                              ///< Of the every()s in it.
    std::map<std::set<std::int64_t>, std::vector<Part>> bodies;  ///< By the periods that are due.
  };
  struct Part {
    std::shared_ptr<Block> block;
    std::shared_ptr<Loop> loop;
    std::shared_ptr<Call> call;
    std::vector<int> fields;   ///< Of a block or a call.
    bool takes_turns = false;  ///< The block is all of its loop's body, and its steps are the turns.
  };
  struct State;

  static std::shared_ptr<Loop> make_loop(const ir::Stage& region, bool counts_steps);
  void share_temporaries();
  std::vector<Part>& body_of(Loop& loop, const std::set<std::int64_t>& due);
  Part make_block(std::vector<ir::Stage> stages, const Loop* turns_of);
  void run_loop(State& state, Loop& loop, ir::Interval turns);
  void run_part(State& state, const Part& part, std::int64_t first_step, std::int64_t steps);

  ir::Program program_;
  runtime::Backend& backend_;
  Options options_;
  int scalars_;
  std::vector<int> watched_;
  bool repeats_count_steps_;
  ir::FieldSet shared_;  // The temporaries that several blocks name.
  std::shared_ptr<Loop> steps_;
};

}  // namespace shoal::detail
