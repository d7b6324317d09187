#include "array/gradient/binomial.hpp"

#include <algorithm>

namespace shoal::detail {

std::int64_t units_to_next_checkpoint(std::int64_t units, std::int64_t room) {
  if (room <= 0 || units <= 2) return std::max<std::int64_t>(units - 1, 1);
  room = std::min(room, units);
  // With c checkpoints, and no unit taken more than r times, (c + r choose r) units can be reversed.
  std::int64_t with_all = 1, with_one_less = 1;
  for (std::int64_t repeats = 1; with_all * (room + 1 + repeats) / repeats < units; ++repeats) {
    with_all = with_all * (room + 1 + repeats) / repeats;
    with_one_less = with_one_less * (room + repeats) / repeats;
  }
  return std::min(with_all, units - with_one_less);
}

}  // namespace shoal::detail
