#include "transform/partition/halo_phase.hpp"

#include "transform/partition/far_copies.hpp"
#include "transform/partition/overlap.hpp"

namespace shoal::partition {
namespace {

void route_halos(const Context& context, const Halos& halos, Router& router) {
  for (const auto& [array, halo] : halos.needed) {
    Boxes wanted;
    for (int rank = 0; rank < context.ranks.count; ++rank)
      wanted.push_back(box_of(context.layout(array), halos.fields.at(array), Portion::subdomain_of(halos, rank), halo));
    router.fill_halo(array, wanted, halos.is_periodic);
  }
}

std::map<int, Log> logs_of(Context& context, const Halos& halos) {
  std::map<int, Log> logs;
  std::vector<Log>& all = context.result.logs;
  for (const DividedStage& stage : halos.stages) {
    if (stage.role != Role::log) continue;
    const int array = context.program.graph[stage.target].id();
    if (std::ranges::count(all, array, &Log::array) == 0) all.push_back(context.add_log(array));
    logs[array] = *std::ranges::find(all, array, &Log::array);
  }
  return logs;
}

}  // namespace

Phase make_halo_phase(Context& context, const Halos& halos, bool offers_overlap) {
  Phase phase;
  Router router(context, phase);
  const Portion subdomain = Portion::subdomain_of(halos, context.ranks.mine);
  const Places places{windows_in_place(context, halos, subdomain), route_far_copies(context, halos, router),
                      logs_of(context, halos)};
  route_halos(context, halos, router);
  phase.work = make_routine(context, halos, subdomain, places);
  if (offers_overlap) phase.overlap = make_overlap(context, halos, places, phase.halos);
  return phase;
}

}  // namespace shoal::partition
