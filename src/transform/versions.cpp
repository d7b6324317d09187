#include "transform/versions.hpp"

#include "ir/dependence.hpp"
#include "transform/normalize.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Stage;
using ir::Value;

/// Whether a wrapped array has such gaps that a spare, which needs the same strides, would waste much memory.
bool is_sparse(const ir::Field& array) {
  constexpr std::int64_t most_elements_per_cell = 4, free_elements = 65536;
  return array.pinned && array.component_of == ir::no_field &&
         array.layout.elements > most_elements_per_cell * array.cells() + free_elements;
}

bool is_one(const ir::Node& node) {
  const ir::Scalar one = ir::convert(ir::Scalar::of(true), DType::boolean, node.type);
  return node.op == ir::Op::constant && node.a == one.integer();
}

}  // namespace

int Versions::current(int field) const {
  const auto found = current_.find(field);
  return found == current_.end() ? field : found->second;
}

void Versions::keep_in_place(const ir::FieldSet& aliases) {
  for (const int field : aliases) aliases_[field] = aliases;
}

ir::FieldSet Versions::with_aliases(ir::FieldSet written, const Stage& stage) const {
  for (const int field : aliases_.empty() ? ir::FieldSet() : program_.named({&stage, 1})) {
    if (aliases_.contains(field)) written.insert(aliases_.at(field).begin(), aliases_.at(field).end());
  }
  return written;
}

std::vector<Stage> Versions::convert(std::span<const Stage> stages) {
  std::vector<Stage> result;
  for (const Stage& stage : stages) {
    if (stage.kind == Stage::Kind::swap) {
      const auto [a, b] = stage.swapped;
      const int first = current(a);
      set_current(a, current(b));
      set_current(b, first);
      continue;
    }
    const ir::FieldSet written = with_aliases(program_.written({&stage, 1}), stage);
    const bool is_aliased = std::ranges::any_of(written, [&](int field) { return aliases_.contains(field); });
    const bool is_scan =
        stage.kind == Stage::Kind::repeat && stage.counter != ir::step_variable && ir::is_scan(program_, stage);
    if (stage.kind == Stage::Kind::external || is_scan || (stage.stores() && is_aliased)) {
      result.push_back(in_place(stage, written));
    } else if (stage.stores()) {
      convert_store(stage, result);
    } else {
      result.push_back(convert_region(stage, written));
    }
  }
  return result;
}

/// The field that a stage copies, if what it leaves out does not matter and is the lesser part.
std::optional<int> Versions::copied_field(const Stage& stage) {
  const ir::Graph& graph = program_.graph;
  Value value = stage.value;
  if (const ir::Node& product = graph[value]; product.op == ir::Op::mul && !keeps_products_)
    value = is_one(graph[product.in[0]]) ? product.in[1] : is_one(graph[product.in[1]]) ? product.in[0] : value;
  if (graph[value].op != ir::Op::load || !program_.writes_own_cell(stage)) return {};
  const int source = graph[value].id();
  const ir::Field& target = program_.field_of(stage.target);
  const bool is_copy =
      graph[value].in == graph[stage.target].in && program_.field(source).layout.shape == target.layout.shape;
  const bool covers = stage.base == ir::no_field ? 2 * stage.box.points() >= target.cells() : stage.base == source;
  return is_copy && covers ? std::optional(source) : std::nullopt;
}

void Versions::convert_store(Stage stage, std::vector<Stage>& into) {
  if (stage.kind == Stage::Kind::assign) normalize(program_, stage);
  const int field = program_.target_of(stage);
  const bool has_contents = !fresh_.contains(field) && (!program_.field(field).temporary || current(field) != field);
  const bool covers =
      stage.kind == Stage::Kind::reduce ? program_.field(field).rank() == 0 : program_.writes_whole(stage);
  program_.rename(stage, [this](int read) { return current(read); });
  if (stage.kind == Stage::Kind::scatter || (has_contents && !covers)) stage.base = current(field);
  if (const std::optional<int> source = copied_field(stage)) return set_current(field, *source);

  const ir::Node& target = program_.graph[stage.target];
  set_current(field, program_.add_version(field));
  stage.target = program_.graph.load(current(field), target.type, target.operands());
  into.push_back(std::move(stage));
}

Stage Versions::in_place(Stage stage, const ir::FieldSet& written) {
  Stage region{.kind = Stage::Kind::in_place, .origin = stage.origin};
  for (const int field : written) {
    const int version = program_.add_version(field);
    region.carried.push_back({current(field), version, version, version});
    set_current(field, version);
  }
  if (stage.kind == Stage::Kind::assign) normalize(program_, stage);
  program_.rename(stage, [this](int field) { return current(field); });
  region.body.push_back(std::move(stage));
  return region;
}

Stage Versions::convert_region(const Stage& region, const ir::FieldSet& written) {
  std::map<int, int> writers;
  ir::for_each_stage(region.body, [&](const Stage& stage) {
    for (const int field : stage.body.empty() ? program_.written({&stage, 1}) : ir::FieldSet()) ++writers[field];
  });
  for (const Stage& stage : region.body) {
    const int field = stage.stores() && stage.kind != Stage::Kind::scatter ? program_.target_of(stage) : ir::no_field;
    const ir::Uses moving = ir::uses_counters | ir::uses_memory;
    if (field != ir::no_field && program_.field(field).temporary && current(field) == field && writers[field] == 1 &&
        std::ranges::none_of(program_.graph[stage.target].operands(),
                             [&](Value index) { return (program_.graph[index].uses & moving) != 0; })) {
      fresh_.insert(field);
    }
  }

  Stage converted = region;
  std::vector<int> fields;
  for (const int field : written) {
    // Temporaries carry nothing from one step to the next.
    if (region.counter == ir::step_variable && program_.field(field).temporary) continue;
    converted.carried.push_back({.initial = current(field), .argument = program_.add_version(field)});
    set_current(field, converted.carried.back().argument);
    fields.push_back(field);
  }
  if (region.limit != ir::no_field) converted.limit = current(region.limit);
  converted.body = convert(region.body);
  for (std::size_t at = 0; at < fields.size(); ++at) {
    converted.carried[at].next = current(fields[at]);
    set_current(fields[at], converted.carried[at].result = program_.add_version(fields[at]));
  }
  return converted;
}

void make_versions(ir::Program& program, const Settings& settings) {
  Versions versions(program, settings.options.flush_subnormals);
  const auto count = static_cast<int>(program.fields.size());
  std::map<int, ir::FieldSet> groups;
  for (int id = 0; id < count; ++id) {
    ir::Field& field = program.field(id);
    if (!field.temporary) field.version_of = id;
    if (field.alias_group < 0 && is_sparse(field)) field.alias_group = count + id;
    if (field.alias_group >= 0) groups[field.alias_group].insert(id);
  }
  for (const int field : program.written(program.stages)) {
    if (program.field(field).alias_group >= 0) versions.keep_in_place(groups.at(program.field(field).alias_group));
  }

  std::vector<Stage> stages = std::move(program.stages);
  if (settings.steps > 0)
    stages = {{.kind = Stage::Kind::repeat, .counter = ir::step_variable, .body = std::move(stages)}};
  program.stages = versions.convert(stages);
  program.has_versions = true;
  for (int id = 0; id < count; ++id) {
    if (!program.field(id).temporary && versions.current(id) != id)
      program.results.push_back({id, versions.current(id)});
  }
}

}  // namespace shoal::transform
