// Turns stages that repeat into a loop. Numbers that change become terms in its counter, or tables:
//
//     p = relax(p, 0.5);  p = relax(p, 0.7);  ...    becomes    for k: p = relax(p, weights[k])
//
// Turns that write a few cells each, and do not meet, become one stage:
//
//     u[3, 7] += a;  u[9, 2] += b;  ...    becomes    u[rows[i], columns[i]] += amounts[i]
#include <map>
#include <numeric>

#include "transform/passes.hpp"
#include "transform/pattern.hpp"

namespace shoal::transform {
namespace {

using ir::Stage;
using ir::Value;

/// Stages of one turn. A longer turn may hold a repeat of its own, which is rolled first.
constexpr std::array<std::size_t, 2> longest_periods{most_unrolled_turns, 96};
/// Up to this many, turns that only meet cell by cell are better fused than looped over.
constexpr std::size_t most_fused_turns = 32;
/// A stage is thin if it writes less than one in so many cells of its field.
constexpr std::int64_t thin_ratio = 16;
/// Turns that take more rounds than this to keep their order are a recurrence.
constexpr int most_rounds = 8;

constexpr int is_new = -1;

struct Repeat {
  std::size_t first = 0;
  std::size_t period = 0;
  std::vector<Pattern> turns;
  /// For each hole of a field: the first hole with that field, and the hole that had it a turn before, or is_new.
  std::vector<int> same_as, comes_from;

  [[nodiscard]] std::size_t end() const { return first + period * turns.size(); }
  [[nodiscard]] bool slides(std::size_t hole) const { return comes_from[hole] != same_as[hole]; }
};

std::vector<int> places_in(std::span<const int> fields, std::span<const int> among) {
  std::map<int, int> places;
  for (const int& field : among) places.try_emplace(field, static_cast<int>(&field - among.data()));
  std::vector<int> found;
  for (const int field : fields) found.push_back(places.contains(field) ? places.at(field) : is_new);
  return found;
}

class Roller {
 public:
  /// `outside` has the fields that other blocks name.
  Roller(ir::Program& program, std::vector<Stage> stages, const ir::FieldSet& outside, ir::Uses counters)
      : program_(program), graph_(program.graph), stages_(std::move(stages)), outside_(outside), counters_(counters) {
    std::map<std::vector<std::int64_t>, std::size_t> forms;
    for (std::size_t at = 0; at < stages_.size(); ++at) {
      Pattern& pattern = patterns_.emplace_back(pattern_of(program, stages_[at]));
      forms_.push_back(forms.try_emplace(std::move(pattern.form), forms.size()).first->second);
      for (const int field : pattern.fields) named_.try_emplace(field, at, at).first->second.second = at;
      for (const int field : program.written({&stages_[at], 1})) last_written_[field] = at;
    }
  }

  std::vector<Stage> run(std::size_t longest_period) && {
    std::vector<Stage> result;
    for (std::size_t at = 0; at < stages_.size();) {
      std::optional<std::vector<Stage>> rolled;
      Repeat repeat;
      for (std::size_t period = 1; !rolled && period <= longest_period; ++period) {
        repeat = longest_repeat(at, period);
        if (std::ssize(repeat.turns) > most_unrolled_turns) rolled = roll(repeat);
      }
      std::ranges::move(rolled ? *rolled : std::vector{stages_[at]}, std::back_inserter(result));
      at = rolled ? repeat.end() : at + 1;
    }
    return result;
  }

 private:
  [[nodiscard]] Repeat longest_repeat(std::size_t first, std::size_t period) const {
    Repeat repeat{first, period};
    std::size_t end = first + period;
    while (end < forms_.size() && forms_[end] == forms_[end - period]) ++end;
    if ((end - first) / period <= most_unrolled_turns) return repeat;
    while (repeat.end() + period <= end) {
      Pattern turn;
      for (const Pattern& each : std::span(patterns_).subspan(repeat.end(), period)) turn.append(each);
      if (repeat.turns.empty()) repeat.same_as = places_in(turn.fields, turn.fields);
      if (repeat.turns.size() == 1) repeat.comes_from = places_in(turn.fields, repeat.turns[0].fields);
      if (!repeat.turns.empty() && !follows(repeat, turn)) break;
      repeat.turns.push_back(std::move(turn));
    }
    return repeat;
  }

  /// Whether the fields of `turn` pass through the holes as those before did, and those that drop out are done with.
  [[nodiscard]] bool follows(const Repeat& repeat, const Pattern& turn) const {
    const std::vector<int>& before = repeat.turns.back().fields;
    if (places_in(turn.fields, turn.fields) != repeat.same_as || places_in(turn.fields, before) != repeat.comes_from)
      return false;
    const auto is_local = [&](int field) { return program_.field(field).temporary && !outside_.contains(field); };
    const auto is_written = [&](int field) {
      return last_written_.contains(field) && last_written_.at(field) >= repeat.first;
    };
    const std::vector<int> stays = places_in(before, turn.fields);
    for (std::size_t hole = 0; hole < before.size(); ++hole) {
      if (!repeat.slides(hole)) continue;
      const int old = before[hole], now = turn.fields[hole];
      const bool is_made = is_local(old) && is_local(now) && named_.at(now).first >= repeat.end() &&
                           named_.at(old).first >= repeat.end() - repeat.period;
      const bool is_done = !is_written(old) || (is_local(old) && named_.at(old).second < repeat.end());
      const ir::Field& field = program_.field(old);
      if ((repeat.comes_from[hole] == is_new && !is_made) || (stays[hole] == is_new && !is_done) || field.table ||
          field.alias_group >= 0 || (field.pinned && !program_.field(now).temporary)) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::span<const Stage> stages_of(const Repeat& repeat, std::size_t turn) const {
    return std::span(stages_).subspan(repeat.first + turn * repeat.period, repeat.period);
  }

  [[nodiscard]] bool is_thin(const Stage& stage) const {
    return (stage.kind == Stage::Kind::assign || stage.kind == Stage::Kind::scatter) &&
           thin_ratio * stage.box.points() < program_.field_of(stage.target).cells();
  }

  std::optional<std::vector<Stage>> roll(const Repeat& repeat) {
    const std::span body = stages_of(repeat, 0);
    const bool slides = repeat.comes_from != repeat.same_as;
    const bool are_thin = std::ranges::all_of(body, [&](const Stage& stage) { return is_thin(stage); });
    if (are_thin && !slides) {
      if (auto merged = as_stages(repeat)) return merged;
    }
    ir::Uses taken = counters_;
    bool has_call = false;
    ir::for_each_stage(body, [&](const Stage& stage) {
      if (stage.kind == Stage::Kind::repeat) taken |= ir::bit(stage.counter);
      has_call = has_call || stage.kind == Stage::Kind::external;
    });
    const int counter = std::countr_zero(ir::uses_counters & ~taken);
    if (counter >= ir::turn_in_pass || (has_call && slides) || !is_worth_a_loop(repeat, are_thin)) return {};
    return as_loop(repeat, counter);
  }

  /// A sum over offsets is one stencil, and must stay one.
  [[nodiscard]] bool is_worth_a_loop(const Repeat& repeat, bool are_thin) const {
    for (std::size_t hole = 0; hole < repeat.turns[0].numbers.size() && !are_thin; ++hole) {
      const auto differs = [&](const Pattern& turn) {
        return turn.numbers[hole].bits.bits != repeat.turns[0].numbers[hole].bits.bits;
      };
      if (repeat.turns[0].numbers[hole].is_offset && std::ranges::any_of(repeat.turns, differs)) return false;
    }
    const ir::FieldSet written = program_.written(std::span(stages_).subspan(repeat.first, 2 * repeat.period));
    bool reads_other_cells = false;
    for (const Stage& stage : stages_of(repeat, 1)) {
      if (stage.kind != Stage::Kind::assign) return true;
      for (const Value load : program_.reads(stage)) {
        reads_other_cells =
            reads_other_cells || (written.contains(graph_[load].id()) && graph_[load].in != graph_[stage.target].in);
      }
    }
    return reads_other_cells || repeat.turns.size() > most_fused_turns;
  }

  /// Equal tables are one field, so that the turns of a loop around their stages are alike.
  int table_of(DType type, std::span<const std::uint64_t> bits) {
    const auto known = std::ranges::find_if(program_.fields, [&](const ir::Field& field) {
      return field.table && field.layout.type == type && std::ranges::equal(*field.table, bits, {}, &ir::Scalar::bits);
    });
    if (known != program_.fields.end()) return static_cast<int>(known - program_.fields.begin());
    auto table = std::make_shared<std::vector<ir::Scalar>>();
    for (const std::uint64_t each : bits) table->push_back({each});
    const int field = program_.add_temporary(ir::Layout::dense(type, {std::ssize(bits)}), "numbers");
    program_.field(field).table = std::move(table);
    return field;
  }

  /// For each hole, its number in these turns, of which `index` picks one.
  std::vector<Value> numbers_by(const Repeat& repeat, std::span<const std::size_t> turns, Value index) {
    std::vector<Value> values;
    for (std::size_t hole = 0; hole < repeat.turns[0].numbers.size(); ++hole) {
      const DType type = repeat.turns[0].numbers[hole].type;
      std::vector<std::uint64_t> bits;
      for (const std::size_t turn : turns) bits.push_back(repeat.turns[turn].numbers[hole].bits.bits);
      const std::uint64_t pace = bits.size() > 1 && type == DType::int64 ? bits[1] - bits[0] : 0;
      if (std::ranges::adjacent_find(bits, [&](auto a, auto b) { return b - a != pace; }) == bits.end()) {
        const ir::Scalar start{bits[0]};
        values.push_back(pace == 0 ? graph_.constant(start, type)
                                   : graph_.affine(index, ir::Scalar{pace}.integer(), start.integer()));
        continue;
      }
      values.push_back(graph_.load(table_of(type, bits), type, {&index, 1}));
    }
    return values;
  }

  /// A field that slides through the holes gets a temporary for each, which the turn starts by shifting.
  std::vector<Stage> as_loop(const Repeat& repeat, int counter) {
    const auto temporary_like = [&](int field) {
      const ir::Field like = program_.field(field);
      return program_.add_temporary(ir::Layout::owned(like.layout.type, like.layout.shape), like.name);
    };
    std::vector<int> fields = repeat.turns[0].fields;
    std::vector<std::size_t> sliding;
    for (std::size_t hole = 0; hole < fields.size(); ++hole) {
      const auto first = static_cast<std::size_t>(repeat.same_as[hole]);
      if (repeat.slides(hole) && first == hole) fields[sliding.emplace_back(hole)] = temporary_like(fields[hole]);
      fields[hole] = fields[first];
    }

    std::vector<Stage> before, shifts, after;
    Stage loop{.kind = Stage::Kind::repeat, .counter = counter, .origin = stages_[repeat.first].origin};
    for (const std::size_t hole : sliding) {
      const int last = repeat.turns.back().fields[hole];
      if (last_written_.contains(last)) after.push_back(program_.copy(last, fields[hole]));
      if (repeat.comes_from[hole] == is_new) continue;
      const int source = fields[static_cast<std::size_t>(repeat.comes_from[hole])], held = temporary_like(source);
      before.push_back(program_.copy(source, repeat.turns[0].fields[hole]));
      loop.body.push_back(program_.copy(held, source));
      shifts.push_back(program_.copy(fields[hole], held));
    }
    std::vector<std::size_t> turns(repeat.turns.size());
    std::iota(turns.begin(), turns.end(), 0);
    std::ranges::move(shifts, std::back_inserter(loop.body));
    std::ranges::move(
        filled(program_, stages_of(repeat, 0), numbers_by(repeat, turns, graph_.variable(counter)), fields),
        std::back_inserter(loop.body));
    before.push_back(std::move(loop));
    std::ranges::move(after, std::back_inserter(before));

    for (Stage& stage : before) {
      ir::for_each_stage(std::span(&stage, 1), [&](Stage& inner) {
        for (const int outer : ir::variables_in(counters_)) inner.box[outer] = stages_[repeat.first].box[outer];
        if (stage.kind == Stage::Kind::repeat) inner.box[counter] = ir::Interval::below(std::ssize(turns));
      });
    }
    return before;
  }

  /// The turns in rounds, so that two which touch one cell keep their order. Empty if that takes too many.
  std::vector<std::vector<std::size_t>> rounds_of(const Repeat& repeat) {
    struct Touch {
      std::array<ir::Interval, max_rank> cells{};
      bool writes;
      int round;
    };
    const ir::FieldSet written = program_.written(stages_of(repeat, 0));
    std::map<int, std::vector<Touch>> touched;
    std::vector<std::vector<std::size_t>> rounds;
    for (std::size_t turn = 0; turn < repeat.turns.size(); ++turn) {
      std::vector<std::pair<int, Touch>> touches;
      int round = 0;
      for (const Stage& stage : stages_of(repeat, turn)) {
        ir::Bounds bounds(graph_, stage.box);
        for (const Value load : graph_.loads({{stage.target, stage.value}})) {
          if (program_.field_of(load).alias_group >= 0) return {};
          if (!written.contains(graph_[load].id())) continue;
          Touch& touch = touches.emplace_back(graph_[load].id(), Touch{.writes = load == stage.target}).second;
          std::ranges::transform(graph_[load].operands(), touch.cells.begin(), [&](Value i) { return bounds.of(i); });
          for (const Touch& earlier : touched[graph_[load].id()]) {
            const auto meet = [](ir::Interval a, ir::Interval b) { return !(a & b).empty(); };
            if ((touch.writes || earlier.writes) && std::ranges::equal(touch.cells, earlier.cells, meet))
              round = std::max(round, earlier.round + 1);
          }
        }
      }
      if (round == most_rounds) return {};
      for (auto& [field, touch] : touches) touched[field].emplace_back(touch).round = round;
      rounds.resize(std::max<std::size_t>(rounds.size(), round + 1));
      rounds[static_cast<std::size_t>(round)].push_back(turn);
    }
    return rounds;
  }

  /// The turn becomes the first coordinate.
  std::optional<std::vector<Stage>> as_stages(const Repeat& repeat) {
    constexpr int last = ir::max_coordinates - 1;
    const std::span body = stages_of(repeat, 0);
    const auto is_full = [&](const Stage& stage) { return (program_.uses(stage) & ir::bit(last)) != 0; };
    const auto rounds =
        std::ranges::any_of(body, is_full) ? std::vector<std::vector<std::size_t>>() : rounds_of(repeat);
    if (rounds.empty()) return {};
    ir::Graph::Substitution renaming = ir::Graph::no_substitution();
    for (int axis = 0; axis <= last; ++axis)
      renaming[static_cast<std::size_t>(axis)] = graph_.variable((axis + 1) % ir::max_coordinates);
    std::vector<Stage> result;
    for (const std::vector<std::size_t>& turns : rounds) {
      for (Stage& stage : filled(program_, body, numbers_by(repeat, turns, graph_.variable(last)), {})) {
        stage.change_roots([&](std::span<Value> roots) { graph_.substitute(roots, renaming); });
        for (int axis = last; axis > 0; --axis) stage.box[axis] = stage.box[axis - 1];
        stage.box[0] = ir::Interval::below(std::ssize(turns));
        result.push_back(std::move(stage));
      }
    }
    return result;
  }

  ir::Program& program_;
  ir::Graph& graph_;
  std::vector<Stage> stages_;
  const ir::FieldSet& outside_;
  ir::Uses counters_;
  std::vector<Pattern> patterns_;
  std::vector<std::size_t> forms_;                            // Equal for stages of one form.
  std::map<int, std::pair<std::size_t, std::size_t>> named_;  // The first and last stage that names each field.
  std::map<int, std::size_t> last_written_;
};

void roll_block(ir::Program& program, std::vector<Stage>& stages, const ir::FieldSet& outside, ir::Uses counters) {
  for (std::size_t at = 0; at < stages.size(); ++at) {
    Stage& region = stages[at];
    if (std::ssize(region.body) <= most_unrolled_turns && std::ranges::all_of(region.body, &Stage::stores)) continue;
    ir::FieldSet around = outside;
    around.merge(program.named(std::span(stages).first(at)));
    around.merge(program.named(std::span(stages).subspan(at + 1)));
    around.insert(region.limit);
    roll_block(program, region.body, around,
               counters | (region.kind == Stage::Kind::repeat ? ir::bit(region.counter) : 0));
  }
  // Once the inner repeats are loops, those around them show.
  for (const std::size_t longest_period : longest_periods) {
    for (std::size_t before = stages.size() + 1; std::ssize(stages) > most_unrolled_turns && stages.size() < before;) {
      before = stages.size();
      stages = Roller(program, std::move(stages), outside, counters).run(longest_period);
    }
  }
}

}  // namespace

void roll_repeats(ir::Program& program) { roll_block(program, program.stages, {}, 0); }

}  // namespace shoal::transform
