// Poisson's equation by transforms along all axes but one, the line, along which each mode is a tridiagonal system.
// A periodic plane or row has none: it has too few modes to keep a GPU busy along a line. A cosine transform is an FFT
// of the even cells followed by the odd ones in reverse, and a turn of each mode (Makhoul 1980), so a device needs only
// the real FFT.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <shoal/elliptic.hpp>
#include <shoal/fourier.hpp>

#include "grid/places.hpp"
#include "grid/slabs.hpp"
#include "solvers/periodic_lines.hpp"
#include "support/fail.hpp"

namespace shoal {

class detail::PoissonMethod {
 public:
  virtual ~PoissonMethod() = default;
  virtual Expr solve(const Expr& source) = 0;
};

namespace {

using std::numbers::pi;

/// What an axis is to the solver, in the order of the work arrays' axes.
enum class Role : std::uint8_t { line, single_cell, cosine, fourier };

struct WorkAxis {
  Role role;
  GridAxis cells;
  std::size_t of_grid;  ///< Which axis of the grid's arrays it is.
};

std::vector<WorkAxis> work_axes(const Grid& grid) {
  std::vector<WorkAxis> axes;
  for (auto axis = grid.axes().rbegin(); axis != grid.axes().rend(); ++axis) {
    const GridAxis& cells = grid[*axis];
    const bool is_bounded = cells.topology() == Topology::bounded;
    axes.push_back({cells.cells() == 1 ? Role::single_cell
                    : is_bounded       ? Role::cosine
                                       : Role::fourier,
                    cells, axes.size()});
  }
  const auto is_stretched = [](const WorkAxis& axis) { return axis.role == Role::cosine && axis.cells.is_stretched(); };
  if (std::ranges::count_if(axes, is_stretched) > 1) fail("the Poisson solver takes only one stretched axis");
  auto line = std::ranges::find_if(axes, is_stretched);
  if (line == axes.end()) line = std::ranges::find(axes, Role::cosine, &WorkAxis::role);
  if (std::ranges::count(axes, Role::fourier, &WorkAxis::role) == 3) line = axes.begin();
  // Ranks divide the FFT's first axis, and a sweep can cross them where an FFT can't.
  if (line == axes.end() && grid.device().ranks() > 1) line = std::ranges::find(axes, Role::fourier, &WorkAxis::role);
  if (line != axes.end()) line->role = Role::line;
  std::ranges::stable_sort(axes, {}, &WorkAxis::role);
  return axes;
}

Shape shape_of(const std::vector<WorkAxis>& axes) {
  Shape shape;
  for (const WorkAxis& axis : axes) shape.push_back(axis.cells.cells());
  return shape;
}

template <class T>
View<T> element(const View<T>& array, const std::array<Index, 3>& at) {
  return array.rank() == 1 ? array(at[0]) : array.rank() == 2 ? array(at[0], at[1]) : array(at[0], at[1], at[2]);
}

template <class T>
class SpectralMethod final : public detail::PoissonMethod {
 public:
  explicit SpectralMethod(const Grid& grid)
      : device_(grid.device()),
        axes_(work_axes(grid)),
        last_(std::ssize(axes_) - 1),
        fourier_(shape_of(axes_), count(Role::cosine) + count(Role::fourier), device_),
        modes_(count(Role::cosine) > 0 ? View<T>(fourier_.zeros_like_spectrum("modes")) : fourier_.spectrum) {
    // Ranks may cut the grid's arrays otherwise than the FFT's, and then just this one array moves between them.
    if (count(Role::cosine) > 0 || !std::ranges::is_sorted(axes_, {}, &WorkAxis::of_grid) || device_.ranks() > 1) {
      in_grid_order_.emplace(zeros<T>(grid.shape(), device_).named("solution"));
    }
    for (int axis = 0; axis <= last_; ++axis) {
      if (role(axis) >= Role::cosine) scale_ /= static_cast<double>(length(axis));
      if (role(axis) == Role::cosine) turns_.push_back(turn_along(axis));
    }
    if (role(0) == Role::line) {
      prepare_lines();
    } else {
      for (int axis = 0; axis <= last_; ++axis)
        eigenvalue_ += table(axis, [&](auto position) { return eigenvalue(axis, position); });
    }
  }

  Expr solve(const Expr& source) override {
    const View<T> solution = in_grid_order_ ? *in_grid_order_ : fourier_.values;
    solution = source;
    if (in_grid_order_) for_each_cell([](const View<T>& work, const View<T>& cell) { work = cell; });
    fourier_.forward();
    if (!turns_.empty()) modes_ = to_cosines(fourier_.spectrum);
    if (role(0) == Role::line) {
      remove_mean();
      periodic_lines_ ? periodic_lines_->solve(modes_, scale_ * square(at(0).cells.width(0))) : solve_bounded_lines();
      remove_mean();
    } else {
      modes_ *= where(eigenvalue_ > 0, -scale_ / eigenvalue_, 0);
    }
    if (!turns_.empty()) fourier_.spectrum = from_cosines(modes_);
    fourier_.backward();
    if (in_grid_order_) for_each_cell([](const View<T>& work, const View<T>& cell) { cell = work; });
    return solution;
  }

 private:
  /// The angles between the modes of the FFT and those of the cosine transform along one axis.
  struct Turn {
    int axis;
    Expr cosine, sine;
  };

  [[nodiscard]] const WorkAxis& at(int axis) const { return axes_[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] Role role(int axis) const { return at(axis).role; }
  [[nodiscard]] std::int64_t length(int axis) const { return at(axis).cells.cells(); }
  [[nodiscard]] int count(Role which) const {
    return static_cast<int>(std::ranges::count(axes_, which, &WorkAxis::role));
  }
  [[nodiscard]] std::int64_t modes_along(int axis) const { return modes_.shape()[static_cast<std::size_t>(axis)]; }
  /// The wave number of a position in the spectrum, whose last axis has two positions for each.
  [[nodiscard]] std::int64_t wave(int axis, std::int64_t position) const {
    return axis == last_ ? position / 2 : position;
  }

  /// A function of the position along one axis of the spectrum, shaped to broadcast.
  Expr table(int axis, const std::function<double(std::int64_t)>& function) const {
    Shape shape;
    for (int other = 0; other <= last_; ++other) shape.push_back(other == axis ? modes_along(axis) : 1);
    std::vector<T> values;
    while (std::ssize(values) < shape.count()) values.push_back(static_cast<T>(function(std::ssize(values))));
    return from_vector(values, shape, device_);
  }

  /// Of minus the second difference along an axis.
  [[nodiscard]] double eigenvalue(int axis, std::int64_t position) const {
    if (role(axis) < Role::cosine) return 0;
    const std::int64_t n = length(axis), k = wave(axis, position);
    // Once turned, the imaginary part of mode k of a row is the cosine n - k.
    const std::int64_t half_waves = role(axis) == Role::fourier          ? 2 * k
                                    : axis == last_ && position % 2 == 1 ? n - k
                                                                         : k;
    return square(2 * std::sin(pi * static_cast<double>(half_waves) / static_cast<double>(2 * n)) /
                  at(axis).cells.width(0));
  }

  Turn turn_along(int axis) {
    if (turns_.empty()) is_real_ = table(last_, [](std::int64_t position) { return position % 2; }) == 0;
    const auto angle = [&](std::int64_t position) {
      return pi * static_cast<double>(wave(axis, position)) / static_cast<double>(2 * length(axis));
    };
    return {axis, table(axis, [&](auto position) { return std::cos(angle(position)); }),
            table(axis, [&](auto position) { return std::sin(angle(position)); })};
  }

  [[nodiscard]] Expr times_i(const Expr& modes) const {
    const Expr row = clamped(modes, last_);
    return where(is_real_, -shift(row, last_, 1), shift(row, last_, -1));
  }

  [[nodiscard]] Expr to_cosines(Expr modes) const {
    for (const auto& [axis, cosine, sine] : turns_) {
      if (axis == last_) return cosine * modes - sine * times_i(modes);
      const Expr opposite = shift(periodic(slice_axis(modes, axis, reversed(all)), axis), axis, -1);
      modes = cosine * (modes + opposite) - sine * times_i(modes - opposite);
    }
    return modes;
  }

  [[nodiscard]] Expr from_cosines(Expr modes) const {
    for (auto turn = turns_.rbegin(); turn != turns_.rend(); ++turn) {
      const auto& [axis, cosine, sine] = *turn;
      if (axis != last_)
        modes = 0.5 * (modes - times_i(shift(padded(slice_axis(modes, axis, reversed(all)), 0, axis), axis, -1)));
      modes = cosine * modes + sine * times_i(modes);
    }
    return modes;
  }

  /// Calls `copy` in loops over each element of the FFT's array, with the cell of the grid that belongs there.
  template <class Copy>
  void for_each_cell(const Copy& copy, int axis = 0, const std::array<Index, 3>& work = {},
                     const std::array<Index, 3>& cell = {}) {
    if (axis > last_) return copy(element<T>(fourier_.values, work), element<T>(in_grid_order_.value(), cell));
    const std::int64_t n = length(axis), evens = role(axis) == Role::cosine ? (n + 1) / 2 : n;
    for (const bool odd : {false, true}) {
      if (odd && evens == n) break;
      for (const Index i : parallel(odd ? range(evens, n) : upto(evens))) {
        std::array<Index, 3> inner_work = work, inner_cell = cell;
        inner_work[static_cast<std::size_t>(axis)] = i;
        inner_cell[at(axis).of_grid] = role(axis) != Role::cosine ? i : odd ? Index(2 * n - 1 - 2 * i) : Index(2 * i);
        for_each_cell(copy, axis + 1, inner_work, inner_cell);
      }
    }
  }

  /// How strongly cell k of the line is tied to the one on `side` of it.
  [[nodiscard]] double coupling(std::int64_t k, Side side) const {
    const GridAxis& line = at(0).cells;
    const std::int64_t other = side == Side::lower ? k - 1 : k + 1;
    return other < 0 || other == line.cells() ? 0 : 2 / (line.width(k) * (line.width(k) + line.width(other)));
  }

  /// Summed over all axes but the first, for each mode along those.
  [[nodiscard]] std::vector<double> eigenvalues_across() const {
    std::vector<double> eigenvalues{0};
    for (int axis = 1; axis <= last_; ++axis) {
      std::vector<double> sums;
      for (const double outer : eigenvalues) {
        for (std::int64_t position = 0; position < modes_along(axis); ++position)
          sums.push_back(outer + eigenvalue(axis, position));
      }
      eigenvalues = std::move(sums);
    }
    return eigenvalues;
  }

  /// Gaussian elimination, in double. A pivot is the upper coupling and an excess, which is built of positive terms
  /// so that long waves over thin cells lose nothing to cancellation.
  void factorize() {
    const std::vector<double> eigenvalues = eigenvalues_across();
    std::vector<double> carried(eigenvalues.size());
    const View<T> inverse_pivots = dense_zeros<T>(modes_.shape(), device_, "inverse_pivots");
    detail::for_each_slab(inverse_pivots, [&](const View<T>& slab, std::int64_t first) {
      std::vector<T> inverses;
      inverses.reserve(static_cast<std::size_t>(slab.size()));
      for (std::int64_t k = first; k < first + slab.shape()[0]; ++k) {
        const double below = coupling(k, Side::lower), above = coupling(k, Side::upper);
        for (std::size_t mode = 0; mode < eigenvalues.size(); ++mode) {
          const double excess = eigenvalues[mode] + below * carried[mode];
          // The uniform mode's last pivot is zero, since any constant can be added to it.
          const double inverse = above + excess > 0 ? 1 / (above + excess) : 0;
          carried[mode] = excess * inverse;
          inverses.push_back(static_cast<T>(inverse));
        }
      }
      upload(slab, inverses);
    });
    inverse_pivots_ = inverse_pivots;
    below_ = table(0, [this](std::int64_t k) { return coupling(k, Side::lower); });
    above_ = table(0, [this](std::int64_t k) { return coupling(k, Side::upper); });
  }

  void prepare_lines() {
    const GridAxis& line = at(0).cells;
    shares_ = table(0, [&](std::int64_t k) { return line.width(k) / (line.face(line.cells()) - line.face(0)); });
    if (line.topology() == Topology::bounded) return factorize();
    std::vector<double> excesses = eigenvalues_across();
    for (double& excess : excesses) excess *= square(line.width(0));
    periodic_lines_.emplace(modes_.shape(), excesses, device_);
  }

  void remove_mean() {
    const View<T> uniform = last_ == 0 ? modes_ : last_ == 1 ? modes_(all, upto(1)) : modes_(all, upto(1), upto(1));
    uniform -= sum(shares_ * uniform);
  }

  void solve_bounded_lines() {
    const std::int64_t n = length(0);
    modes_(0) = -scale_ * modes_(0) * inverse_pivots_(0);
    for (const Index k : serial(range(1, n)))
      modes_(k) = (below_(k) * modes_(k - 1) - scale_ * modes_(k)) * inverse_pivots_(k);
    for (const Index k : serial(reversed(upto(n - 1)))) modes_(k) += above_(k) * inverse_pivots_(k) * modes_(k + 1);
  }

  Device device_;
  std::vector<WorkAxis> axes_;
  int last_;
  Fourier<T> fourier_;
  View<T> modes_;                         // The spectrum itself, unless an axis takes cosines.
  std::optional<View<T>> in_grid_order_;  // Unless the FFT's array is.
  double scale_ = 1;                      // Undoes the factor that a transform and its inverse leave.
  std::vector<Turn> turns_;
  Expr is_real_;
  Expr eigenvalue_ = 0.0;                         // Without a line.
  Expr inverse_pivots_, below_, above_, shares_;  // With one.
  std::optional<detail::PeriodicLines<T>> periodic_lines_;
};

}  // namespace

PoissonSolver::PoissonSolver(const Grid& grid) : grid_(grid) {
  if (grid.geometry().radius > 0) fail("the Poisson solver needs a plane grid, not a sphere");
  if (grid.precision() == DType::float64) {
    method_ = std::make_unique<SpectralMethod<double>>(grid);
  } else {
    method_ = std::make_unique<SpectralMethod<float>>(grid);
  }
}

PoissonSolver::PoissonSolver(PoissonSolver&&) noexcept = default;
PoissonSolver& PoissonSolver::operator=(PoissonSolver&&) noexcept = default;
PoissonSolver::~PoissonSolver() = default;

Field PoissonSolver::solve(const Field& source) {
  if (source.grid() != grid_)
    fail("solve() meets a field of another grid; make the solver and the field from one Grid");
  if (source.location() != centers) {
    fail("solve() needs a source at the centers, not at {}; move it with interpolate(field, centers)",
         spelled(source.location()));
  }
  Field solution(grid_, centers, method_->solve(source.values()));
  for (const Axis axis : grid_.axes()) solution = solution.with(axis, Boundary::gradient(), Boundary::gradient());
  return solution;
}

}  // namespace shoal
