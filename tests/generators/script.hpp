#pragma once

#include <functional>

#include "generators/dice.hpp"
#include "generators/term.hpp"

namespace shoal::test {

/// What an array starts with.
enum class Values : std::uint8_t {
  ordinary,
  few_special,   ///< A NaN or an infinity here and there, in the first and last cells above all.
  many_special,  ///< NaN, infinities, zeros of both signs, subnormals and the extremes of the type.
  whole,         ///< Small whole numbers, whose sums are exact in any order.
};

/// The elements of an array at some moment. Every NaN has the same bits.
struct Snapshot {
  std::string name;
  DType type;
  Shape shape;
  std::vector<std::uint64_t> bits;
};

/// In words; empty if there is none.
std::string first_difference(const std::vector<Snapshot>& expected, const std::vector<Snapshot>& actual);

/// One run of a random program on one device. It carries out what a generator decides, writes it down as C++, and
/// keeps the results. A seed makes the same decisions on every device.
class Script {
 public:
  Script(std::uint64_t seed, const Device& device) : dice(seed), device_(device) {}
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  ~Script();

  Place array(const std::string& stem, DType type, const Shape& shape, Values values);
  /// Borrows memory at an odd address between guards, perhaps with gaps and with its axes in another order.
  /// Returns `count` arrays that overlap each other.
  std::vector<Place> wrapped(const std::string& stem, DType type, const Shape& shape, Values values, int count = 1);
  /// An array of zeros that a step makes for itself. Its values are not kept.
  Place scratch(DType type, const Shape& shape);
  Place positions(const std::vector<std::int64_t>& values);
  /// A Param, which takes another value for each run.
  Term param(DType type);
  /// Gives a term a name, so that its text appears once.
  Term let(const Term& term);

  /// The value is cast only where it could not be assigned as it is.
  void assign(const Place& target, const Term& value);
  void scatter_add(const Place& target, const Term& value);
  void swap(const Place& a, const Place& b);

  struct LoopAxis {
    Range positions;
    bool is_serial = false;
  };
  using LoopBody = std::function<void(const std::vector<Term>& indices)>;
  void loop(const std::vector<LoopAxis>& axes, const LoopBody& body) { nest(axes, {}, body); }
  void repeat(std::int64_t turns, const std::function<void(const Term& turn)>& body);
  /// It stops quietly at the most turns, and returns how many it took.
  Term repeat_while(const std::function<Term()>& test, const std::function<void()>& body, std::int64_t most);
  void every(std::int64_t period, const std::function<void()>& body);

  Program compile(const std::function<void()>& step, const Options& options);
  /// Compiles `step`, and runs it for each count of steps, with a snapshot after each. The reference device takes
  /// one step at a time. Each call of `step` gets the same dice, and must keep no state of its own.
  void compile_and_run(const std::function<void()>& step, const Options& options,
                       const std::vector<std::int64_t>& runs);
  void take_snapshots();
  /// Of every array as it is now.
  [[nodiscard]] std::vector<Snapshot> read_arrays() const;

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<Snapshot>& snapshots() const { return snapshots_; }
  /// The comments that head Program::source(), after each run.
  [[nodiscard]] const std::string& plans() const { return plans_; }

  Dice dice;
  /// If not, wrapped() gives ordinary arrays that do not overlap.
  bool may_wrap = true;
  /// If so, the order of a sum's terms may change its bits, which the reference device then need not have.
  bool may_round_sums = false;
  /// If set, compile_and_run() hands its program to this, and runs nothing.
  std::function<void(const Program&)> instead_of_running;
  /// If set, it carries out each run.
  std::function<void(Program&, std::int64_t steps)> runner;

 private:
  std::string fresh_name(const std::string& stem) { return stem + std::to_string(names_++); }
  void write(const std::string& line);
  /// Brings the dice and the text back to where they are now, for a body that Shoal calls twice.
  std::function<void()> rewinder();
  std::function<void()> repeatable(const std::function<void()>& body);
  void nest(const std::vector<LoopAxis>& axes, const std::vector<Term>& outer, const LoopBody& body);
  void block(const std::string& head, const std::function<void()>& body, const std::string& tail = "}");
  template <class T>
  Place own(const std::string& name, const std::vector<T>& values, const Shape& shape, const std::string& origin);

  Device device_;
  std::vector<std::shared_ptr<void>> borrowed_memory_;  // Before all that refers to it, so that it goes last.
  std::vector<Place> enclosing_;
  std::vector<std::function<Snapshot()>> readers_;
  std::vector<std::function<void()>> param_changes_;
  std::vector<Snapshot> snapshots_;
  std::string text_;
  std::string plans_;
  std::size_t indent_ = 0;
  int names_ = 0;
};

}  // namespace shoal::test
