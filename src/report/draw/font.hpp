#pragma once

#include <string_view>
#include <vector>

namespace shoal::io {

struct Point {
  double x = 0, y = 0;
};
using Stroke = std::vector<Point>;

/// A line of text as pen strokes, from x = 0 on the baseline, with y upward and capitals 1 high.
struct Lettering {
  std::vector<Stroke> strokes;
  double width = 0;
};

/// The font is built in, so that pictures are the same on a machine without fonts. It has ASCII and the accented
/// letters of Latin-1; any other character is a box.
Lettering letter(std::string_view text);

}  // namespace shoal::io
