// Whether an assignment to an Array or a Param sets its values, or gives the variable another identity.
#include "array/recording.hpp"
#include "support/fail.hpp"

namespace shoal::detail {

bool AnyView::take_over(AnyView& source) {
  if (buffer_ && source.buffer_ && buffer_ != source.buffer_) {
    const Buffer& theirs = *source.buffer_;
    // The second call of a step must find the variable as empty as the first did.
    const bool follows = is_recording() ? was_made_in_rehearsal(*buffer_) && theirs.made.recording == now().recording &&
                                              theirs.layout == buffer_->layout
                                        : theirs.programs > 0;
    if (!follows) return false;
    if (buffer_->pinned() && !theirs.pinned()) {
      fail(
          "{} must stay at its address, so it can't take over {}, which a Program uses; to copy the elements, assign "
          "without std::move",
          buffer_->describe(), theirs.describe());
    }
    buffer_->is_replaced = true;
  } else if (buffer_) {
    return false;
  }
  *this = std::move(source);
  return true;
}

AnyParam::AnyParam(DType type, std::uint64_t bits) : type_(type), cell_(std::make_shared<Cell>()) {
  cell_->made = now();
  cell_->bits = bits;
}

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): only the value is copied.
AnyParam& AnyParam::operator=(const AnyParam& other) {
  set_bits(other.bits());
  return *this;
}

// NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape)
AnyParam& AnyParam::operator=(AnyParam&& other) noexcept(false) {
  if (cell_) {
    const bool follows = !other.is_copy_ && Access::cell(other) != cell_ && other.cell_->programs > 0;
    if (!follows) return *this = other;
    refuse_while_recording("setting a Param");
    cell_->is_replaced = true;
  }
  is_copy_ = other.is_copy_;
  cell_ = std::move(other.cell_);
  return *this;
}

std::uint64_t AnyParam::bits() const {
  note_fixed(Access::cell(*this));
  return cell_->bits;
}

void AnyParam::set_bits(std::uint64_t bits) {
  refuse_while_recording("setting a Param");
  Access::cell(*this)->bits = bits;
}

const std::shared_ptr<Buffer>& Access::buffer(const AnyView& view) {
  if (!view.buffer_) fail("an array is used that holds nothing, or was moved from; give it one, such as zeros()");
  require_unreplaced(*view.buffer_);
  return view.buffer_;
}

const std::shared_ptr<Cell>& Access::cell(const AnyParam& param) {
  if (!param.cell_) fail("a Param is used that was moved from; copy it instead, since a copy is the same parameter");
  require_unreplaced(*param.cell_);
  return param.cell_;
}

}  // namespace shoal::detail
