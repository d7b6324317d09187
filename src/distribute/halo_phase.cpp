#include "distribute/halo_phase.hpp"

#include "distribute/rims.hpp"

namespace shoal::distribute {
namespace {

/// For each array of the far loads, a copy of the box that they read.
std::map<int, Placed> route_copies(Context& context, const Halos& halos, Router& router) {
  ir::Program& program = context.program;
  std::map<int, std::vector<std::optional<ir::Box>>> read;
  std::map<int, ir::Origin> origins;
  for (std::size_t at = 0; at < halos.tasks.size(); ++at) {
    const Task& task = halos.tasks[at];
    for (const ir::Value load : task.far) {
      read[program.graph[load].id()].resize(static_cast<std::size_t>(context.ranks.count));
      origins.try_emplace(program.graph[load].id(), task.statement.origin);
    }
    for (int rank = 0; rank < context.ranks.count && !task.far.empty(); ++rank) {
      ir::Box box = range_of(halos, Region::block_of(halos, rank), at);
      if (box.points() == 0) continue;
      for (const int variable : task.variables) {
        const bool passes_ends = !task.statement.box[variable].contains(box[variable]);
        if (passes_ends) box[variable] = task.statement.box[variable];
      }
      ir::Bounds bounds(program.graph, box);
      for (const ir::Value load : task.far)
        include_load(read[program.graph[load].id()][static_cast<std::size_t>(rank)], program, load, bounds);
    }
  }
  std::map<int, Placed> copies;
  for (const auto& [array, boxes] : read) {
    Boxes wanted;
    for (const std::optional<ir::Box>& box : boxes) wanted.push_back(box.value_or(nowhere()));
    copies[array] = router.copy(array, wanted, origins[array]);
  }
  return copies;
}

void route_halos(const Context& context, const Halos& halos, Router& router) {
  for (const auto& [array, halo] : halos.needed) {
    Boxes wanted;
    for (int rank = 0; rank < context.ranks.count; ++rank)
      wanted.push_back(box_of(context.layout(array), halos.fields.at(array), Region::block_of(halos, rank), halo));
    router.fill_halo(array, wanted, halos.is_ring);
  }
}

std::map<int, Log> logs_of(Context& context, const Halos& halos) {
  std::map<int, Log> logs;
  std::vector<Log>& all = context.result.logs;
  for (const Task& task : halos.tasks) {
    if (task.kind != Task::Kind::record) continue;
    const int array = context.program.graph[task.statement.target].id();
    if (std::ranges::count(all, array, &Log::array) == 0) all.push_back(context.add_log(array));
    logs[array] = *std::ranges::find(all, array, &Log::array);
  }
  return logs;
}

}  // namespace

Phase make_halo_phase(Context& context, const Halos& halos, bool offers_overlap) {
  Phase phase;
  Router router(context, phase);
  const Region block = Region::block_of(halos, context.ranks.mine);
  const Places places{windows_in_place(context, halos, block), route_copies(context, halos, router),
                      logs_of(context, halos)};
  route_halos(context, halos, router);
  phase.work = make_routine(context, halos, block, places);
  if (offers_overlap) phase.overlap = make_overlap(context, halos, places, phase.halos);
  return phase;
}

}  // namespace shoal::distribute
