#include "array/repetition.hpp"

#include <algorithm>

#include "array/selection.hpp"
#include "array/survey.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

std::size_t hash_of_elements(const std::shared_ptr<Buffer>& buffer) {
  const Shape& shape = buffer->layout.shape;
  std::string bytes(static_cast<std::size_t>(shape.count() * ir::size_of(buffer->layout.type)), '\0');
  Access::read(Access::view(buffer, select_all(shape)), bytes.data(), static_cast<std::size_t>(shape.count()));
  return std::hash<std::string>{}(bytes);
}

/// Of a constant that the step has uploaded, or of the host's own memory if that is as small as a clock or a table.
std::size_t hash_of_host_values(const Buffer& buffer, std::uint64_t recording) {
  constexpr std::size_t most_bytes = 1 << 16;
  const bool is_at_hand = buffer.is_borrowed() && buffer.made_in != recording && !buffer.backend.target().is_gpu();
  if (!is_at_hand || buffer.memory().bytes > most_bytes || buffer.layout.elements != buffer.layout.shape.count())
    return buffer.upload_hash;
  return std::hash<std::string_view>{}({static_cast<const char*>(buffer.memory().handle), buffer.memory().bytes});
}

/// What is compared of a recording. It lets go of the arrays that the step made, so they never take room twice.
class Transcript {
 public:
  explicit Transcript(const Recording& recording) : id_(recording.id) {
    Survey survey;
    survey.take(recording.id, recording.events, 0, Survey::Purpose::program);
    key_ = survey.key();
    for (std::size_t at = 0; at < recording.events.size(); ++at)
      statements_.push_back({survey.key_ends()[at], recording.events[at].origin});
    for (const SelectNode* read : survey.first_reads()) {
      const std::shared_ptr<Buffer>& buffer = read->buffer;
      const bool is_scratch = buffer->made_in == id_ && !buffer->is_borrowed();
      const bool is_written = std::ranges::find(survey.written(), buffer.get()) != survey.written().end();
      arrays_.push_back({is_scratch ? nullptr : buffer, buffer, hash_of_host_values(*buffer, id_), buffer->version(),
                         is_written, buffer->describe()});
    }
    for (const Node* scalar : survey.scalars()) cells_.push_back(scalar->cell);
  }

  void require_same(const Transcript& next) const {
    if (key_ != next.key_) refuse(describe_difference(next));
    for (std::size_t at = 0; at < arrays_.size(); ++at) compare(arrays_[at], next.arrays_[at], next.id_);
    for (std::size_t at = 0; at < cells_.size(); ++at) {
      const Cell &ours = *cells_[at], &theirs = *next.cells_[at];
      const bool are_alike = ours.made_in == id_ && theirs.made_in == next.id_ && ours.bits == theirs.bits;
      if (&ours != &theirs && !are_alike) refuse("it used another Param");
    }
  }

 private:
  struct Statement {
    std::size_t key_end;
    ir::Origin origin;
  };
  struct Operand {
    std::shared_ptr<Buffer> held;  ///< Null for the step's own. Else no other memory can take its address.
    std::weak_ptr<Buffer> buffer;
    std::size_t host_hash;
    std::uint64_t version;
    bool is_written;
    std::string description;
  };

  [[noreturn]] static void refuse(const std::string& difference) {
    fail(
        "the step does not repeat: when it was called a second time, {}. A Program repeats statements, and not the "
        "code that made them; so count or choose by step_index(), pass what changes in a Param or an array, and make "
        "beforehand the arrays that outlive a step",
        difference);
  }

  [[nodiscard]] std::string describe_difference(const Transcript& next) const {
    const auto same = static_cast<std::size_t>(std::ranges::mismatch(key_, next.key_).in1 - key_.begin());
    const auto first = std::ranges::upper_bound(statements_, same, {}, &Statement::key_end);
    if (statements_.size() != next.statements_.size())
      return fmt::format("it made {} statements and not {}", next.statements_.size(), statements_.size());
    if (first == statements_.end()) return "its arrays overlapped in another way";
    const std::string which = first->origin.file != nullptr
                                  ? fmt::format("the statement at {}:{}", first->origin.file, first->origin.line)
                                  : fmt::format("statement {}", first - statements_.begin() + 1);
    return which + " had other numbers or operands";
  }

  void compare(const Operand& ours, const Operand& theirs, std::uint64_t next_id) const {
    if (ours.buffer.lock() == theirs.buffer.lock()) {
      if (ours.version == theirs.version) {
        if (ours.held && ours.held->made_in != id_ && ours.host_hash != theirs.host_hash)
          refuse("the host wrote " + ours.description);
        return;
      }
      fail(
          "{} was written by another thread while the step was recorded; make all of a step's statements on one thread",
          ours.description);
    }
    if (!ours.held && !theirs.held) {
      if (ours.host_hash != theirs.host_hash) refuse("it took other values from the host");
      return;
    }
    if (ours.held && theirs.held && ours.held->pinned() && ours.held->address() == theirs.held->address()) return;
    const bool are_new_wraps = ours.held && theirs.held && ours.held->made_in == id_ && theirs.held->made_in == next_id;
    if (!are_new_wraps) refuse("it used another array in place of " + ours.description);
    if (ours.is_written) {
      fail("the step wraps memory that is new in each step, and writes it, as {}; use zeros() or a copy() for scratch",
           ours.description);
    }
    if (hash_of_elements(ours.held) != hash_of_elements(theirs.held)) refuse("it took other values from the host");
  }

  std::uint64_t id_;
  std::vector<std::uint64_t> key_;
  std::vector<Statement> statements_;
  std::vector<Operand> arrays_;
  std::vector<std::shared_ptr<const Cell>> cells_;
};

}  // namespace

Recording record_repeatable(const std::function<void()>& step) {
  Recording recording = record(step);
  const std::uint64_t rehearsal = recording.id;
  const Transcript first(std::exchange(recording, {}));
  recording = record(step, rehearsal);
  first.require_same(Transcript(recording));
  return recording;
}

}  // namespace shoal::detail
