#include "generators/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace shoal::test {
namespace {

constexpr std::int64_t guard_cells = 40;

template <class Function>
auto with_type(DType type, const Function& function) {
  switch (type) {
    case DType::boolean: return function(bool{});
    case DType::int32: return function(std::int32_t{});
    case DType::int64: return function(std::int64_t{});
    case DType::float32: return function(float{});
    default: return function(double{});
  }
}

template <class T>
T special_value(Dice& dice, Values values) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::floating_point<T>) {
    const T sign = dice.pick<T>({-1, 1});
    if (values == Values::few_special) return sign * dice.pick<T>({Limits::quiet_NaN(), Limits::infinity()});
    return sign * dice.pick<T>({Limits::quiet_NaN(), Limits::infinity(), 0, 0, 1, Limits::denorm_min(),
                                Limits::min() / 3, Limits::min(), Limits::max(), T(0x1p31), T(0x1p63)});
  } else {
    return dice.pick<T>({Limits::min(), Limits::max(), T(0), T(-1), static_cast<T>(dice.next() >> 1U)});
  }
}

template <class T>
T ordinary_value(Dice& dice, Values values) {
  if constexpr (std::same_as<T, bool>) return dice.chance(0.5);
  if (values == Values::whole) return static_cast<T>(dice.between(0, 7));
  return std::floating_point<T> ? static_cast<T>(dice.real(-1, 1)) : static_cast<T>(dice.between(-40, 40));
}

template <class T>
std::vector<T> random_values(Dice& dice, std::int64_t count, Values values) {
  std::vector<T> result;
  for (std::int64_t i = 0; i < count; ++i) {
    const double few = i == 0 || i == count - 1 ? 0.5 : 1.0 / static_cast<double>(count + 50);
    const bool special =
        (values == Values::many_special && dice.chance(0.2)) || (values == Values::few_special && dice.chance(few));
    result.push_back(special ? special_value<T>(dice, values) : ordinary_value<T>(dice, values));
  }
  return result;
}

template <class T>
std::uint64_t bits_of(T value) {
  if constexpr (std::floating_point<T>) {
    return std::bit_cast<std::uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : double{value});
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

template <class T>
Snapshot snapshot(const std::string& name, const Shape& shape, const std::vector<T>& values) {
  Snapshot result{name, dtype_of<T>, shape, {}};
  for (const T value : values) result.bits.push_back(bits_of(value));
  return result;
}

struct Layout {
  Shape strides;
  std::int64_t span;
};

Layout random_layout(Dice& dice, const Shape& shape) {
  std::vector<std::size_t> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (dice.chance(0.15)) std::ranges::reverse(fastest_first);
  const bool has_gaps = dice.chance(0.5);
  Layout layout{shape, has_gaps && dice.chance(0.25) ? 2 : 1};
  for (const std::size_t axis : fastest_first) {
    layout.strides[axis] = layout.span;
    layout.span = layout.span * std::max<std::int64_t>(shape[axis], 1) + (has_gaps ? dice.between(0, 3) : 0);
  }
  return layout;
}

const char* values_name(Values values) {
  static constexpr std::array names{"ordinary", "few_special", "many_special", "whole"};
  return names.at(static_cast<std::size_t>(values));
}

const char* schedule_name(Schedule schedule) {
  static constexpr std::array names{"automatic", "map", "stream", "resident"};
  return names.at(static_cast<std::size_t>(schedule));
}

std::string to_text(const Options& o) {
  return fmt::format(
      "{{.contract = {}, .schedule = Schedule::{}, .depth = {}, .tile_width = {}, .tile_height = {}, .tune = {}}}",
      o.contract, schedule_name(o.schedule), o.depth, o.tile_width, o.tile_height, o.tune);
}

}  // namespace

Script::~Script() {
  try {
    device_.synchronize();
  } catch (const std::exception&) {
    return;  // Work is still queued only if the run threw, and that is the failure to report.
  }
}

template <class T>
Place Script::own(const std::string& name, const std::vector<T>& values, const Shape& shape,
                  const std::string& origin) {
  write(fmt::format("auto {} = from_vector<{}>({}, {});", name, type_name(dtype_of<T>), origin, to_text(shape)));
  // Results are read through a view that is older than any statement, and that outlives its array.
  const View<T> view = from_vector(values, shape, device_).named(name);
  readers_.emplace_back([=] { return snapshot(name, shape, view.to_vector()); });
  return {view, name, names_};
}

Place Script::array(const std::string& stem, DType type, const Shape& shape, Values values) {
  return with_type(type, [&]<class T>(T) {
    return own(fresh_name(stem), random_values<T>(dice, shape.count(), values), shape, values_name(values));
  });
}

Place Script::scratch(DType type, const Shape& shape) {
  const std::string name = fresh_name("scratch");
  write(fmt::format("auto {} = zeros<{}>({});", name, type_name(type), to_text(shape)));
  return with_type(type, [&]<class T>(T) { return Place(zeros<T>(shape, device_).named(name), name, names_); });
}

Place Script::positions(const std::vector<std::int64_t>& values) {
  const std::string name = fresh_name("positions");
  std::string listed;
  for (const std::int64_t value : values) listed += std::to_string(value) + ",";
  listed = values.size() <= 16 ? "{" + listed + "}" : "scattered";
  if (dice.chance(0.5)) return own(name, values, {values.size()}, listed);
  return own(name, std::vector<std::int32_t>(values.begin(), values.end()), {values.size()}, listed);
}

std::vector<Place> Script::wrapped(const std::string& stem, DType type, const Shape& shape, Values values, int count) {
  if (!may_wrap) {
    std::vector<Place> arrays;
    while (std::ssize(arrays) < count) arrays.push_back(array(stem, type, shape, values));
    return arrays;
  }
  return with_type(type, [&]<class T>(T) {
    const Layout layout = random_layout(dice, shape);
    const std::int64_t cells = layout.span + 3 * guard_cells;
    const std::shared_ptr<T[]> memory(new T[static_cast<std::size_t>(cells)]);  // NOLINT(*-avoid-c-arrays)
    std::ranges::copy(random_values<T>(dice, cells, values), memory.get());
    borrowed_memory_.push_back(memory);

    const std::string block = fresh_name("memory");
    const int identity = names_;
    write(fmt::format("{} {}[{}] = {};", type_name(type), block, cells, values_name(values)));
    readers_.emplace_back([=] { return snapshot(block, {cells}, std::vector<T>(memory.get(), memory.get() + cells)); });
    // OpenCL takes arrays that overlap only inside one that holds them all.
    if (count > 1) enclosing_.emplace_back(wrap(memory.get(), {cells}, device_), block, identity);
    std::vector<Place> arrays;
    for (int made = 0; made < count; ++made) {
      const std::string name = fresh_name(stem);
      const std::int64_t offset = guard_cells + dice.between(0, 17);
      write(fmt::format("auto {} = wrap({} + {}, {}, {});", name, block, offset, to_text(shape),
                        to_text(layout.strides)));
      arrays.emplace_back(wrap(memory.get() + offset, shape, layout.strides, device_).named(name), name, identity);
    }
    return arrays;
  });
}

Term Script::param(DType type) {
  return with_type(type, [&]<class T>(T) {
    const std::string name = fresh_name("param");
    const auto value = std::make_shared<Param<T>>(ordinary_value<T>(dice, Values::ordinary));
    write(fmt::format("Param<{}> {} = {};", type_name(type), name, value->value()));
    param_changes_.emplace_back([this, name, value] {
      *value = ordinary_value<T>(dice, Values::ordinary);
      write(fmt::format("{} = {};", name, value->value()));
    });
    return Term(*value, name);
  });
}

Term Script::let(const Term& term) {
  const std::string name = fresh_name("e");
  write(fmt::format("Expr {} = {};", name, term.text));
  return {term.value, name};
}

void Script::assign(const Place& target, const Term& value) {
  const bool fits = target.dtype() >= DType::float32 || value.value.dtype() <= target.dtype();
  const Term source = fits ? value : cast(value, target.dtype());
  write(target.text + " = " + source.text + ";");
  std::visit([&](const auto& view) { view = source.value; }, *target.view);
}

void Script::scatter_add(const Place& target, const Term& value) {
  write(fmt::format("scatter_add({}, {});", target.text, value.text));
  std::visit([&](const auto& view) { shoal::scatter_add(view, value.value); }, *target.view);
}

void Script::swap(const Place& a, const Place& b) {
  write(fmt::format("swap({}, {});", a.text, b.text));
  std::visit([&]<class T>(const View<T>& view) { shoal::swap(view, std::get<View<T>>(*b.view)); }, *a.view);
}

void Script::nest(const std::vector<LoopAxis>& axes, const std::vector<Term>& outer, const LoopBody& body) {
  const std::size_t level = outer.size();
  if (level == axes.size()) return body(outer);
  const auto name = [](std::size_t at) { return "i" + std::to_string(at); };
  const auto enter = [&](const std::string& head, std::initializer_list<Index> indices) {
    std::vector<Term> inner = outer;
    for (const Index& index : indices) inner.emplace_back(index, name(inner.size()));
    block("for (" + head + ") {", [&] { nest(axes, inner, body); });
  };

  const Range& first = axes[level].positions;
  if (axes[level].is_serial) {
    for (Index i : serial(first)) enter(fmt::format("Index {} : serial({})", name(level), to_text(first)), {i});
  } else if (level + 1 < axes.size() && !axes[level + 1].is_serial && dice.chance(0.7)) {
    const Range& second = axes[level + 1].positions;
    const std::string head =
        fmt::format("auto [{}, {}] : parallel({}, {})", name(level), name(level + 1), to_text(first), to_text(second));
    for (auto [j, i] : parallel(first, second)) enter(head, {j, i});
  } else {
    for (Index i : parallel(first)) enter(fmt::format("Index {} : parallel({})", name(level), to_text(first)), {i});
  }
}

std::function<void()> Script::rewinder() {
  return [this, start = std::tuple(dice, text_, names_, readers_, param_changes_)] {
    std::tie(dice, text_, names_, readers_, param_changes_) = start;
  };
}

std::function<void()> Script::repeatable(const std::function<void()>& body) {
  return [&body, rewind = rewinder()] {
    rewind();
    body();
  };
}

void Script::repeat(std::int64_t turns, const std::function<void(const Term&)>& body) {
  const std::string name = fresh_name("turn");
  const auto record = [&] {
    shoal::repeat(turns, [&, rewind = rewinder()](const Index& turn) {
      rewind();
      body({turn, name});
    });
  };
  block(fmt::format("repeat({}, [&](Index {}) {{", turns, name), record, "});");
}

Term Script::repeat_while(const std::function<Term()>& test, const std::function<void()>& body, std::int64_t most) {
  const std::string name = fresh_name("turns");
  Expr turns;
  const auto record = [&] {
    turns = shoal::repeat_while([&] { return test().value; }, repeatable(body), most, AtMost::stop);
  };
  block(fmt::format("Expr {} = repeat_while([&] {{ return {}; }}, [&] {{", name, test().text), record,
        fmt::format("}}, {}, AtMost::stop);", most));
  return {turns, name};
}

void Script::every(std::int64_t period, const std::function<void()>& body) {
  const auto record = [&] { shoal::every(period, repeatable(body)); };
  block(fmt::format("every({}, [&] {{", period), record, "});");
}

Program Script::compile(const std::function<void()>& step, const Options& options) {
  Program program;
  const auto record = [&] { program = shoal::compile(repeatable(step), options); };
  block("Program program = compile([&] {", record, "}, " + to_text(options) + ");");
  return program;
}

void Script::compile_and_run(const std::function<void()>& step, const Options& options,
                             const std::vector<std::int64_t>& runs) {
  Program program = compile(step, options);
  if (instead_of_running) return instead_of_running(program);
  if (dice.chance(0.3) && !runner) {
    write(fmt::format("program.prepare({});", runs.front()));
    program.prepare(runs.front());
  }
  for (const std::int64_t steps : runs) {
    write(fmt::format("program.run({});", steps));
    if (runner) {
      runner(program, steps);
    } else if (device_.name() == "reference") {
      for (std::int64_t done = 0; done < steps; ++done) program.run(1);
    } else {
      program.run(steps);
    }
    // Changed at once, while the run may still be queued.
    for (const auto& change : param_changes_) change();
    take_snapshots();
    if (runner) continue;
    const std::string source = program.source(), plan = source.substr(0, source.find("\n\n") + 1);
    if (!plans_.ends_with(plan)) plans_ += plan;
  }
}

std::vector<Snapshot> Script::read_arrays() const {
  device_.synchronize();
  std::vector<Snapshot> arrays;
  for (const auto& read : readers_) arrays.push_back(read());
  return arrays;
}

void Script::take_snapshots() {
  const std::size_t check = snapshots_.size() / std::max<std::size_t>(readers_.size(), 1) + 1;
  write(fmt::format("// check {}", check));
  for (Snapshot& array : read_arrays())
    snapshots_.emplace_back(std::move(array)).name += fmt::format(" at check {}", check);
}

void Script::write(const std::string& line) { text_ += std::string(indent_, ' ') + line + "\n"; }

void Script::block(const std::string& head, const std::function<void()>& body, const std::string& tail) {
  write(head);
  indent_ += 2;
  body();
  indent_ -= 2;
  write(tail);
}

}  // namespace shoal::test
