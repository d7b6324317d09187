#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "lower/event.hpp"

namespace shoal::detail {

/// One pass over the expressions of some events. It refuses what has gone out of date, lists the arrays and scalars,
/// and writes a key that is equal for all events that can share a plan. It allocates nothing once it is warm.
class Survey {
 public:
  enum class Purpose : std::uint8_t {
    run_now,  ///< Plain numbers become scalars, so that a plan serves any values of them.
    program,
    comparison,  ///< As for a program, but the events may lie in loops that they do not open.
  };

  /// `first_position` is that of `events[0]` in the recording.
  void take(std::uint64_t recording, std::span<const Event> events, std::size_t first_position, Purpose purpose);

  [[nodiscard]] const std::vector<std::uint64_t>& key() const { return key_; }
  /// For each event, where its part of the key ends.
  [[nodiscard]] const std::vector<std::size_t>& key_ends() const { return key_ends_; }
  [[nodiscard]] runtime::Backend* backend() const { return backend_; }
  /// Whether the events are a repeat() outside compile() that counts its turns as steps.
  [[nodiscard]] bool is_run() const { return has_steps_ && counts_steps_; }
  [[nodiscard]] const std::vector<Buffer*>& buffers() const { return buffers_; }
  /// For each buffer of a program, the first node that names it.
  [[nodiscard]] const std::vector<const SelectNode*>& first_reads() const { return first_reads_; }
  [[nodiscard]] int number_of(const Buffer& buffer) const;
  /// The lowest number of a buffer that this one may overlap, or -1.
  [[nodiscard]] int alias_group(std::size_t buffer) const { return alias_groups_[buffer]; }
  [[nodiscard]] const std::vector<Buffer*>& written() const { return written_; }
  /// The reads in expressions that were built before the recording began.
  [[nodiscard]] const std::vector<const SelectNode*>& carried() const { return carried_; }
  static void require_current(const SelectNode& read);
  /// Refuses those of them whose arrays the events write, as a run of many steps must.
  void require_carried_unwritten() const;

  /// The nodes whose values are passed at each launch.
  [[nodiscard]] const std::vector<const Node*>& scalars() const { return scalars_; }
  [[nodiscard]] std::optional<int> scalar_of(const Node& node) const;
  /// Of a number for which the kernel's arguments had no room: the buffer that holds it, and its place there.
  [[nodiscard]] std::optional<std::pair<int, std::int64_t>> table_entry(const Node& number) const;
  static ir::Scalar value_of(const Node& scalar);
  static DType type_of(const Node& scalar) {
    return scalar.cell && scalar.type == DType::float32 ? DType::float64 : scalar.type;
  }

  /// Where among the events a node was made.
  [[nodiscard]] std::size_t position_of(const Node& node) const;
  /// On a distributed device, the next wait fails unless all ranks have had these statements, with these numbers.
  void compare_among_ranks() const;

 private:
  void visit(const NodePtr& root, bool is_target);
  void describe(const Node& node, bool is_target);
  void describe_read(const SelectNode& node, bool is_target);
  void describe_scalar(const Node& node);
  void describe_buffer(Buffer& buffer);
  void describe_selection(const SelectNode& select);
  /// When a node was made, which must not be in a loop that has ended.
  void describe_moment(const Node& node);
  void upload_tables();
  void group_aliases();
  void put(std::int64_t word) { key_.push_back(static_cast<std::uint64_t>(word)); }
  void put(const Shape& shape);

  std::uint64_t recording_ = 0;
  std::size_t first_position_ = 0;
  Purpose purpose_ = Purpose::run_now;
  runtime::Backend* backend_ = nullptr;
  bool has_steps_ = false;
  bool counts_steps_ = false;
  std::vector<std::uint64_t> key_;
  std::vector<std::size_t> key_ends_;
  std::vector<Buffer*> buffers_;
  std::vector<const SelectNode*> first_reads_;
  std::vector<Buffer*> written_;
  std::vector<int> alias_groups_;
  std::vector<const SelectNode*> carried_;
  std::vector<const Node*> scalars_;
  struct Table {
    std::vector<const Node*> numbers;
    std::shared_ptr<Buffer> buffer;
  };
  std::map<DType, Table> tables_;
  std::vector<std::uint64_t> open_loops_;
  std::vector<const NodePtr*> pending_;
  std::unordered_map<const Node*, std::size_t> seen_;  // Only nodes with several owners can be met twice.
};

}  // namespace shoal::detail
