#include "schedule/builder.hpp"

#include <fmt/core.h>

#include "schedule/loops/carry.hpp"
#include "schedule/loops/flatten.hpp"
#include "schedule/loops/loop_tasks.hpp"
#include "schedule/loops/peel.hpp"

namespace shoal::schedule {
namespace {

bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

}  // namespace

Action Builder::launch(std::string_view schedule, decltype(Kernel::body) body, Stages stages) const {
  constexpr std::size_t longest_name = 56;
  auto kernel = std::make_shared<Kernel>(Kernel{.name = "shoal_" + std::string(schedule), .body = std::move(body)});
  std::set<std::string> named;
  for (const ir::Stage& stage : stages) {
    const std::string& written = program.field_of(stage.target).name;
    const auto is_same = [&](const Kernel::Source& source) {
      return source.target == written && source.origin.line == stage.origin.line;
    };
    if (std::ranges::none_of(kernel->sources, is_same)) kernel->sources.push_back({written, stage.origin});
    // Arrays that have only a number add nothing, so that kernels which differ only in them are compiled once.
    if (written.starts_with("array") || !named.insert(written).second) continue;
    kernel->name += '_';
    std::ranges::copy_if(written, std::back_inserter(kernel->name), is_identifier_character);
  }
  kernel->name.resize(std::min(kernel->name.size(), longest_name));
  ir::FieldSet fields = fields_read(program.graph, *kernel);
  fields.merge(fields_written(program.graph, *kernel));
  return {Launch{std::move(kernel)}, std::move(fields)};
}

Action Builder::launch_loops(std::string_view schedule, LoopKernel kernel, Stages stages) const {
  peel_edges(program.graph, kernel, target);
  if (target.is_gpu()) {
    tile_for_gpu(program.graph, kernel);
  } else {
    tile_for_cpu(program, target, kernel);
    carry_between_rows(program, target, kernel);
  }
  return launch(schedule, std::move(kernel), stages);
}

Action Builder::copy(int to, int from) const {
  const ir::Stage stage = program.copy(to, from);
  LoopKernel kernel;
  add_stage(program, kernel.parts, stage, false);
  flatten(program, kernel);
  Action action = launch_loops("copy", std::move(kernel), {});
  Kernel& made = *std::get<Launch>(action.what).kernel;
  made.is_generic = true;
  made.sources = {{program.field(to).name, {}}};
  return action;
}

std::string describe(const ir::Program& program, const ir::Stage& stage) {
  if (stage.kind == ir::Stage::Kind::repeat && stage.counter == ir::step_variable) return "the loop over the steps";
  const std::string what = stage.kind == ir::Stage::Kind::reduce     ? "the reduction"
                           : stage.stores()                          ? program.field_of(stage.target).name
                           : stage.kind == ir::Stage::Kind::every    ? "the every()"
                           : stage.kind == ir::Stage::Kind::external ? "the " + std::string(stage.call.work->name())
                           : stage.kind == ir::Stage::Kind::repeat   ? "the loop"
                                                                     : describe(program, stage.body[0]);
  if (stage.origin.file == nullptr || stage.kind == ir::Stage::Kind::in_place) return what;
  const std::string_view path = stage.origin.file;
  return fmt::format("{} at {}:{}", what, path.substr(path.rfind('/') + 1), stage.origin.line);
}

std::string why_it_stands_alone(const ir::Program& program, const ir::Stage& stage) {
  const auto cause = [&] {
    using enum ir::Stage::Kind;
    if (stage.kind == repeat) return "has kernels of its own";
    if (stage.kind == every) return "runs only in some steps";
    if (stage.kind == scatter) return "may write a cell more than once";
    if (stage.kind == reduce) return "needs a kernel of its own";
    if (stage.kind == assign) return "is written through a stride or computed indices";
    if (stage.body[0].kind == external) return "is a library's work on whole arrays";
    return stage.body[0].kind == repeat ? "takes its cells in order" : "shares its memory with another array";
  };
  return describe(program, stage) + " " + cause();
}

}  // namespace shoal::schedule
