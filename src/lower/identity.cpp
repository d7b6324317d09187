#include "lower/identity.hpp"

#include "support/fail.hpp"

namespace shoal::detail {

void require_unreplaced(const Cell& cell) {
  if (!cell.is_replaced) return;
  fail(
      "a copy or a Program of a Param is used after another Param, with programs of its own, was moved into its "
      "variable; make it anew, or assign without std::move to copy the value");
}

}  // namespace shoal::detail
