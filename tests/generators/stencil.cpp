#include <algorithm>
#include <numeric>

#include "generators/generators.hpp"
#include "generators/stencil_grid.hpp"

namespace shoal::test {
namespace {

/// Gives a neighbour of each updated cell.
using Neighbours = std::function<Term()>;

/// A step of a made-up model. Its updates neither blow up nor wipe out their fields, so an error anywhere lasts
/// until it is seen.
class Stencil {
 public:
  Stencil(Script& script, Schedule schedule, int depth)
      : script_(script), dice_(script.dice), grid_(dice_, schedule), options_(random_options(schedule)) {
    if (depth > 0) options_.depth = depth;
    const std::int64_t most = schedule == Schedule::resident ? 70 : std::max(2 * options_.depth + 3, 9);
    runs_ = {dice_.between(most / 2, most), dice_.between(1, most / 2)};
  }

  void run() {
    declare_fields();
    declare_coefficients();
    declare_sources_and_gauges();
    script_.compile_and_run(
        [&] {
          auto afresh = *this;
          afresh.step();
        },
        options_, runs_);
  }

 private:
  Options random_options(Schedule schedule) {
    Options options{.contract = dice_.chance(0.8), .schedule = schedule, .tune = false};
    options.depth = grid_.rank() == 3 ? dice_.pick({0, 1, 2, 2, 3, 4}) : dice_.pick({0, 1, 2, 3, 4, 5, 8, 12});
    options.tile_width = dice_.pick({0, 0, 16, 40, 64, 128, 300});
    options.tile_height = dice_.pick({0, 0, 1, 5, 8, 16, 33});
    return options;
  }

  Place declare(const std::string& stem, DType type, const Shape& shape, Values values) {
    return dice_.chance(0.12) ? script_.wrapped(stem, type, shape, values).front()
                              : script_.array(stem, type, shape, values);
  }

  void declare_fields() {
    const Values values = dice_.chance(0.2) ? Values::few_special : Values::ordinary;
    for (int count = dice_.pick({1, 1, 2, 2, 3, 3, 4}); count > 0; --count) {
      const DType type = dice_.chance(0.07) ? random_type(dice_) : type_;
      fields_.push_back(declare("f", type, grid_.field_shape(), values));
    }
    if (dice_.chance(0.35)) spare_ = declare("spare", fields_[0].dtype(), fields_[0].shape(), values);
    if (dice_.chance(0.2)) peak_ = declare("peak", fields_[0].dtype(), fields_[0].shape(), values);
  }

  /// Each is one cell longer than the grid, to cover any field, or of length 1 to be broadcast.
  void declare_coefficients() {
    for (int count = dice_.pick({0, 0, 1, 2}); count > 0; --count) {
      const bool is_broadcast = dice_.chance(0.5);
      Shape shape;
      for (const std::int64_t cells : grid_.cells()) shape.push_back(is_broadcast && dice_.chance(0.6) ? 1 : cells + 1);
      coefficients_.push_back(declare("k", dice_.chance(0.15) ? DType::boolean : type_, shape, Values::ordinary));
    }
    if (type_ != DType::boolean && dice_.chance(0.3)) param_ = script_.param(type_);
  }

  void declare_sources_and_gauges() {
    const std::int64_t steps = std::accumulate(runs_.begin(), runs_.end(), std::int64_t{0});
    if (dice_.chance(0.3)) signal_ = script_.array("signal", type_, {dice_.pick({steps, steps / 2})}, Values::ordinary);
    if (dice_.chance(0.7)) return;
    const std::int64_t gauges = dice_.between(1, 6);
    trace_ = script_.array("trace", fields_[0].dtype(), {steps, gauges}, Values::ordinary);
    if (dice_.chance(0.5)) return;
    for (const std::int64_t length : fields_[0].shape()) {
      std::vector<std::int64_t> positions(static_cast<std::size_t>(gauges));
      for (std::int64_t& position : positions) position = grid_.position(length);
      gauge_positions_.push_back(script_.positions(positions));
    }
  }

  void step() {
    const std::size_t recorded_after = dice_.next() % fields_.size();
    for (std::size_t index = 0; index < fields_.size(); ++index) {
      const Place& field = fields_[index];
      if (dice_.chance(0.3)) name_a_stage();
      if (index == 0 && spare_) {
        update_with_spare(field, *spare_);
      } else {
        update(field, field);
      }
      if (dice_.chance(0.3)) set_edges(field);
      if (signal_ && dice_.chance(0.6)) force(field);
      if (trace_ && index == recorded_after) record();
    }
    if (dice_.chance(0.15)) update(fields_[0], fields_[0]);
    if (signal_ && dice_.chance(0.5)) force(fields_[0]);  // After the others have read it.
    if (peak_) script_.assign(*peak_, call("max", *peak_, fields_[0]));
  }

  /// A lazy expression, such as a flux, for later stages to read at several offsets, perhaps after its field changed.
  void name_a_stage() {
    const Place& field = dice_.pick(fields_);
    const Box box = dice_.chance(0.5) ? Box{grid_.zero(), field.shape()} : grid_.updated_box(field.shape());
    const Patch stage{script_.let(next_values(field, box)), box.start};
    stages_.push_back(dice_.chance(0.3) ? with_rims(stage) : stage);
  }

  /// One cell longer at each end of an axis, as when a flux gets its values at the walls.
  Patch with_rims(const Patch& stage) {
    const int axis = dice_.below(grid_.rank());
    const auto layer = [&](const Range& positions) {
      Subscripts subscripts(static_cast<std::size_t>(axis), all);
      subscripts.emplace_back(positions);
      return stage.values(subscripts);
    };
    const Term first = layer(upto(1)), last = layer(from(-1));
    const bool wraps = dice_.chance(0.3);
    const Term before = wraps ? last : call(first.is_boolean() ? "!" : "-", first);
    Patch longer{script_.let(concatenate({before, stage.values, wraps ? first : last}, axis)), stage.origin};
    --longer.origin[axis];
    return longer;
  }

  void update_with_spare(const Place& field, const Place& spare) {
    const Box box = grid_.updated_box(field.shape());
    const Subscripts cells = slices(box);
    switch (dice_.below(4)) {
      case 0:  // A temporary.
        update(spare, field);
        stages_.push_back({spare, grid_.zero()});
        update(field, field);
        stages_.pop_back();
        return;
      case 1: {  // Leapfrog, on an expression that outlives its arrays' values.
        const Term next = script_.let(blend(spare(cells), next_values(field, box)));
        script_.assign(spare, field);
        return script_.assign(field(cells), next);
      }
      case 2:  // Leapfrog in place.
        script_.assign(spare(cells), blend(spare(cells), next_values(field, box)));
        return script_.swap(field, spare);
      default:  // Double buffering.
        update(spare, field);
        return script_.swap(field, spare);
    }
  }

  /// Writes the next values of `field` to `target`, which has the same shape.
  void update(const Place& target, const Place& field) {
    const Box box = grid_.updated_box(field.shape());
    std::vector<Term> readable;
    for (const Place& other : fields_) {
      if (other.memory != target.memory) readable.push_back(other);
    }
    if (readable.empty() || dice_.chance(0.7)) return script_.assign(target(slices(box)), next_values(field, box));

    std::vector<Script::LoopAxis> axes;
    for (int axis = 0; axis < grid_.rank(); ++axis) axes.push_back({range(box.start[axis], box.stop[axis])});
    script_.loop(axes, [&](const std::vector<Term>& at) {
      const Subscripts cell(at.begin(), at.end());
      const auto neighbour = [&] {
        const Term& source = dice_.pick(readable);
        return grid_.read(source, box, grid_.offset(), at);
      };
      script_.assign(target(cell), mix(field(cell), neighbour));
    });
  }

  Term next_values(const Place& field, const Box& box) {
    Term next = mix(field(slices(box)), [&] {
      const bool is_stage = !stages_.empty() && dice_.chance(0.6);
      const Patch patch = is_stage ? dice_.pick(stages_) : Patch{dice_.pick(fields_), grid_.zero()};
      const Shape offset = grid_.offset();
      const Term values = grid_.read(patch, box, offset).value_or(*grid_.read({field, grid_.zero()}, box, offset));
      return !coefficients_.empty() && dice_.chance(0.3) ? weighted(values, box) : values;
    });
    return next;
  }

  Term weighted(const Term& values, const Box& box) {
    const Place& coefficient = dice_.pick(coefficients_);
    Subscripts part;
    for (int axis = 0; axis < grid_.rank(); ++axis) {
      const std::int64_t move = box.stop[axis] < coefficient.shape()[axis] ? dice_.between(0, 1) : 0;
      part.emplace_back(coefficient.shape()[axis] == 1 ? all : range(box.start[axis] + move, box.stop[axis] + move));
    }
    const Term weights = coefficient(part);
    if (values.is_boolean()) return call("!=", values, cast(weights, DType::boolean));
    return weights.is_boolean() ? call("where", weights, values, 0) : weights * values;
  }

  /// The centre's next value, from a few pairs of neighbours.
  Term mix(const Term& centre, const Neighbours& neighbour) {
    const DType type = centre.value.dtype();
    const auto read = [&] {
      const Term value = neighbour();
      return value.value.dtype() == type ? value : cast(value, type);
    };
    Term next = centre.is_floating() && dice_.chance(0.7) ? centre * 0.6 : centre;
    for (int pairs = 1 + dice_.below(grid_.rank() + 1); pairs > 0; --pairs) {
      const Term a = read();
      const Term b = read();
      if (centre.is_floating()) {
        const Term change = floating_pair(a, b);
        next = next + (param_ && dice_.chance(0.3) ? *param_ * 0.2 : Term(dice_.pick({0.1, -0.15, 0.2}))) * change;
      } else if (centre.is_boolean()) {
        next = call("^", next, call(dice_.pick({"&&", "||", "!="}), a, b));
      } else {
        const Term change = call(dice_.pick({"+", "-", "^", "min", "max"}), a, b * dice_.between(1, 5));
        next = next + (dice_.chance(0.2) ? change % 7 : change);
      }
    }
    return next;
  }

  Term floating_pair(const Term& a, const Term& b) {
    switch (dice_.below(10)) {
      case 0: return call(dice_.pick({"min", "max"}), a, b);
      case 1: return call("where", call(">", a, 0), b, 0.25);
      case 2: return call("/", a, call("square", b) + 1);
      case 3: return call("sqrt", call("abs", a)) - b;
      default: return call(dice_.pick({"+", "-"}), a, b);
    }
  }

  static Term blend(const Term& old, const Term& next) { return old.is_boolean() ? call("^", next, old) : next - old; }

  /// Both ends of some axes, one axis after the other, so that corners come from edges. Or else one corner.
  void set_edges(const Place& field) {
    if (std::ranges::min(field.shape()) < 3) return;
    if (dice_.chance(0.15)) {
      const Subscripts corner(field.shape().size(), std::int64_t{-1});
      return script_.assign(field(corner), field(Subscripts(field.shape().size(), std::int64_t{-2})));
    }
    const int kind = dice_.below(5);
    for (int axis = 0; axis < grid_.rank(); ++axis) {
      if (dice_.chance(0.25)) continue;
      const auto layer = [&](std::int64_t position) {
        Subscripts subscripts(static_cast<std::size_t>(axis), all);
        subscripts.emplace_back(position);
        return field(subscripts);
      };
      for (const bool is_low : {true, false}) {
        const Place edge = layer(is_low ? 0 : -1);
        const Term inner = layer(is_low ? 1 : -2);
        const Term opposite = layer(is_low ? -2 : 1);
        script_.assign(edge, kind == 0 ? Term(1) : kind == 1 ? blend(edge, inner) : kind == 2 ? opposite : inner);
      }
    }
  }

  /// Adds a function of the step to a cell, an edge or the whole field.
  void force(const Place& field) {
    const Term step(step_index(), "step_index()");
    const Term amount = dice_.chance(0.6) ? signal_->term()({step % signal_->shape()[0]}) : step % 3 * 0.25;
    Subscripts place;
    const int fixed_axes = dice_.pick({grid_.rank(), grid_.rank(), grid_.rank(), 1, 0});
    for (int axis = 0; axis < fixed_axes; ++axis) place.emplace_back(grid_.position(field.shape()[axis]));
    const Term change = cast(amount, field.dtype());
    script_.assign(field(place), dice_.chance(0.2) && fixed_axes > 0 ? change : blend(change, field(place)));
  }

  void record() {
    const Term step(step_index(), "step_index()");
    const Place& field = fields_[0];
    const std::int64_t gauges = trace_->shape()[1];
    if (gauge_positions_.empty()) {
      for (std::int64_t gauge = 0; gauge < gauges; ++gauge) {
        Subscripts cell;
        for (const std::int64_t length : field.shape()) cell.emplace_back(grid_.position(length));
        script_.assign((*trace_)({step, gauge}), field(cell));
      }
    } else if (dice_.chance(0.5)) {
      Subscripts cells;
      for (const Place& positions : gauge_positions_) cells.emplace_back(positions.term());
      script_.assign((*trace_)({step}), field(cells));
    } else {
      script_.loop({{range(0, gauges)}}, [&](const std::vector<Term>& gauge) {
        Subscripts cell;
        for (const Place& positions : gauge_positions_) cell.emplace_back(positions({gauge[0]}).term());
        script_.assign((*trace_)({step, gauge[0]}), field(cell));
      });
    }
  }

  Script& script_;
  Dice& dice_;
  StencilGrid grid_;
  Options options_;
  DType type_ = dice_.chance(0.5) ? DType::float32 : random_type(dice_);
  std::vector<std::int64_t> runs_;
  std::vector<Place> fields_;
  std::vector<Place> coefficients_;
  std::vector<Place> gauge_positions_;
  std::vector<Patch> stages_;
  std::optional<Place> spare_;
  std::optional<Place> peak_;
  std::optional<Place> signal_;
  std::optional<Place> trace_;
  std::optional<Term> param_;
};

}  // namespace

void stencil_program(Script& script, Schedule schedule, int depth) { Stencil(script, schedule, depth).run(); }

}  // namespace shoal::test
