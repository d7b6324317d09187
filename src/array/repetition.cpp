#include "array/repetition.hpp"

#include <algorithm>

#include "array/selection.hpp"
#include "lower/survey.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

std::size_t hash_of_elements(const std::shared_ptr<Buffer>& buffer) {
  const Shape& shape = buffer->layout.shape;
  std::string bytes(static_cast<std::size_t>(shape.count() * ir::size_of(buffer->layout.type)), '\0');
  outside_recording([&] {
    Access::read(Access::view(buffer, select_all(shape)), bytes.data(), static_cast<std::size_t>(shape.count()));
  });
  return std::hash<std::string>{}(bytes);
}

/// Of a constant that the step has uploaded, or of the host's own memory if that is as small as a clock or a table.
std::size_t hash_of_host_values(const Buffer& buffer, bool is_own) {
  constexpr std::size_t most_bytes = 1 << 16;
  const bool is_at_hand = buffer.is_borrowed() && !is_own && !buffer.backend.target().is_gpu();
  if (!is_at_hand || buffer.memory().bytes > most_bytes || buffer.layout.elements != buffer.layout.shape.count())
    return buffer.upload_hash;
  return std::hash<std::string_view>{}({static_cast<const char*>(buffer.memory().handle), buffer.memory().bytes});
}

/// What is repeated, in the words of messages.
struct Repeated {
  std::string_view name, turn, counter;
};
constexpr Repeated a_step{"the step", "step", "step_index()"};
constexpr Repeated a_body{"the body of a repeat", "turn", "the turn's index"};

/// What is compared of one call. It lets go of the arrays that the call made, so they never take room twice.
class Transcript {
 public:
  Transcript(const Repeated& what, const Moment& start, std::span<const Event> events) : what_(what), start_(start) {
    Survey survey;
    survey.take(start.recording, events, 0, Survey::Purpose::comparison);
    key_ = survey.key();
    for (std::size_t at = 0; at < events.size(); ++at)
      statements_.push_back({survey.key_ends()[at], events[at].origin});
    for (const SelectNode* read : survey.first_reads()) {
      const std::shared_ptr<Buffer>& buffer = read->buffer;
      const bool is_scratch = owns(*buffer) && !buffer->is_borrowed();
      const bool is_written = std::ranges::find(survey.written(), buffer.get()) != survey.written().end();
      arrays_.push_back({is_scratch ? nullptr : buffer, buffer, hash_of_host_values(*buffer, owns(*buffer)),
                         buffer->version(), is_written, buffer->describe()});
    }
    for (const Node* scalar : survey.scalars()) cells_.push_back(scalar->cell);
  }

  void require_same(const Transcript& next) const {
    if (key_ != next.key_) refuse(describe_difference(next));
    for (std::size_t at = 0; at < arrays_.size(); ++at) compare(arrays_[at], next.arrays_[at], next);
    for (std::size_t at = 0; at < cells_.size(); ++at) {
      const Cell &ours = *cells_[at], &theirs = *next.cells_[at];
      const bool are_alike = owns(ours) && next.owns(theirs) && ours.bits == theirs.bits;
      if (&ours != &theirs && !are_alike) refuse("it used another Param");
    }
  }

 private:
  struct Statement {
    std::size_t key_end;
    ir::Origin origin;
  };
  struct Operand {
    std::shared_ptr<Buffer> held;  ///< Null for the call's own. Else no other memory can take its address.
    std::weak_ptr<Buffer> buffer;
    std::size_t host_hash;
    std::uint64_t version;
    bool is_written;
    std::string description;
  };

  [[nodiscard]] bool owns(const Identity& identity) const {
    return identity.made.recording == start_.recording && identity.made.loop >= start_.loop;
  }

  [[noreturn]] void refuse(const std::string& difference) const {
    fail(
        "{} does not repeat: when it was called a second time, {}. Statements are repeated, and not the code that made "
        "them; so count or choose by {}, pass what changes in a Param or an array, exchange arrays by swap(), and make "
        "beforehand the arrays that outlive a {}",
        what_.name, difference, what_.counter, what_.turn);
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

  void compare(const Operand& ours, const Operand& theirs, const Transcript& next) const {
    if (ours.buffer.lock() == theirs.buffer.lock()) {
      if (ours.version == theirs.version) {
        if (ours.held && !owns(*ours.held) && ours.host_hash != theirs.host_hash)
          refuse("the host wrote " + ours.description);
        return;
      }
      fail("{} was written by another thread while {} was recorded; make all of its statements on one thread",
           ours.description, what_.name);
    }
    if (!ours.held && !theirs.held) {
      if (ours.host_hash != theirs.host_hash) refuse("it took other values from the host");
      return;
    }
    if (ours.held && theirs.held && ours.held->pinned() && ours.held->address() == theirs.held->address()) return;
    const bool are_new_wraps = ours.held && theirs.held && owns(*ours.held) && next.owns(*theirs.held);
    if (!are_new_wraps) refuse("it used another array in place of " + ours.description);
    if (ours.is_written) {
      fail("{} wraps memory that is new in each {}, and writes it, as {}; use zeros() or a copy() for scratch",
           what_.name, what_.turn, ours.description);
    }
    if (hash_of_elements(ours.held) != hash_of_elements(theirs.held)) refuse("it took other values from the host");
  }

  Repeated what_;
  Moment start_;
  std::vector<std::uint64_t> key_;
  std::vector<Statement> statements_;
  std::vector<Operand> arrays_;
  std::vector<std::shared_ptr<const Cell>> cells_;
};

}  // namespace

Recording record_repeatable(const std::function<void()>& step) {
  Recording recording = record(step);
  const std::uint64_t rehearsal = recording.id;
  const Transcript first(a_step, {rehearsal}, std::exchange(recording, {}).events);
  recording = record(step, rehearsal);
  first.require_same(Transcript(a_step, {recording.id}, recording.events));
  return recording;
}

void record_turn(const std::function<void()>& body) {
  const auto call = [&] {
    const Moment start = now();
    body();
    return Transcript(a_body, start, recorded_events().subspan(start.position));
  };
  const Transcript first = call();
  restart_region();
  first.require_same(call());
}

}  // namespace shoal::detail
