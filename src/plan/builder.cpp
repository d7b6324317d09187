#include "plan/builder.hpp"

#include "plan/carry.hpp"
#include "plan/loop_tasks.hpp"
#include "plan/peel.hpp"

namespace shoal::plan {
namespace {

bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

}  // namespace

Action Builder::launch(std::string_view schedule, decltype(Kernel::body) body,
                       std::span<const ir::Statement> statements) {
  constexpr std::size_t longest_name = 56;
  Kernel kernel{.name = "shoal_" + std::string(schedule), .body = std::move(body)};
  std::vector<std::string> named;
  for (const ir::Statement& statement : statements) {
    if (!statement.stores()) continue;
    std::string written = program().buffer_of(statement.target).name;
    if (written.starts_with("spare_")) written.erase(0, written.find('_') + 1);
    const auto is_same = [&](const Kernel::Source& source) {
      return source.target == written && source.origin.line == statement.origin.line;
    };
    if (std::ranges::none_of(kernel.sources, is_same)) kernel.sources.push_back({written, statement.origin});
    if (std::ranges::count(named, written) > 0) continue;
    named.push_back(written);
    kernel.name += '_';
    std::ranges::copy_if(written, std::back_inserter(kernel.name), is_identifier_character);
  }
  kernel.name.resize(std::min(kernel.name.size(), longest_name));
  plan.kernels.push_back(std::move(kernel));
  return {.kernel = plan.kernels.size() - 1};
}

Action Builder::launch_loops(std::string_view schedule, LoopKernel kernel, std::span<const ir::Statement> statements) {
  peel_edges(graph(), kernel);
  if (target.is_gpu()) {
    tile_for_gpu(graph(), kernel);
  } else {
    tile_for_cpu(program(), target, kernel);
    carry_between_rows(program(), target, kernel);
  }
  return launch(schedule, std::move(kernel), statements);
}

}  // namespace shoal::plan
