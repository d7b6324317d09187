#include "ir/boxes.hpp"

namespace shoal::ir {

Box common(Box a, const Box& b, int axes) {
  for (int axis = 0; axis < axes; ++axis) a[axis] = a[axis] & b[axis];
  return a;
}

Boxes outside(const Boxes& boxes, const Box& hole) {
  Boxes parts;
  for (Box box : boxes) {
    if (common(box, hole).points() == 0) {
      if (box.points() > 0) parts.push_back(box);
      continue;
    }
    for (int axis = 0; axis < max_rank; ++axis) {
      const Interval run = box[axis];
      for (const Interval side : {Interval{run.first, hole[axis].first - 1}, Interval{hole[axis].end(), run.last}}) {
        box[axis] = side;
        if (!side.empty()) parts.push_back(box);
      }
      box[axis] = run & hole[axis];
    }
  }
  return parts;
}

bool meets(const Boxes& boxes, const Box& box) {
  return std::ranges::any_of(boxes, [&](const Box& other) { return common(other, box).points() > 0; });
}

}  // namespace shoal::ir
