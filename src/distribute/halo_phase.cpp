#include "distribute/halo_phase.hpp"

#include "distribute/far_copies.hpp"
#include "distribute/rims.hpp"

namespace shoal::distribute {
namespace {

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
    const int array = context.program.graph[task.stage.target].id();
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
  const Places places{windows_in_place(context, halos, block), route_far_copies(context, halos, router),
                      logs_of(context, halos)};
  route_halos(context, halos, router);
  phase.work = make_routine(context, halos, block, places);
  if (offers_overlap) phase.overlap = make_overlap(context, halos, places, phase.halos);
  return phase;
}

}  // namespace shoal::distribute
