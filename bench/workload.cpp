#include "workload.hpp"

#include <algorithm>

#include "runtime/backend.hpp"
#include "support/fail.hpp"

namespace shoal::bench {

void Workload::initialise() const {
  for (const Field& field : fields) write(field.array, field.initial());
}

const std::vector<Definition>& definitions() {
  static const std::vector<Definition> list = [] {
    std::vector<Definition> joined;
    for (const auto& family : {sweep_workloads(), heat_workloads(), wave_workloads(), general_workloads()}) {
      joined.insert(joined.end(), family.begin(), family.end());
    }
    return joined;
  }();
  return list;
}

const Definition& definition(const std::string& name) {
  const auto found = std::ranges::find(definitions(), name, &Definition::name);
  if (found == definitions().end()) refuse_unknown_workload(name);
  return *found;
}

void refuse_unknown_workload(const std::string& name) {
  std::string standard;
  for (const Definition& entry : definitions()) {
    if (entry.group == "standard") standard += entry.name + ", ";
  }
  fail("there is no workload \"{}\": choose from {}or see them all with `shoal bench --list`", name, standard);
}

Sizes sizes_for(const Device& device) {
  const Target& target = runtime::open_backend(device.name()).target();
  return target.is_gpu() && !target.emulated ? Sizes::gpu : Sizes::cpu;
}

Workload make_workload(const Definition& definition, const Device& device, Sizes sizes) {
  Workload workload(device, sizes);
  definition.build(workload);
  return workload;
}

void add_size_series(std::vector<Definition>& list, const std::string& name,
                     void (*build)(Workload&, std::int64_t side)) {
  for (std::int64_t side = 32; side <= 16384; side *= 2) {
    const auto build_sized = [=](Workload& w) {
      // Small grids take more steps, so that every run is long enough to time.
      const std::int64_t fewest = w.pick(96, 48, 6);
      w.steps = fewest * std::clamp<std::int64_t>(w.pick(1 << 26, 1 << 24, 0) / (side * side), 1, 50);
      build(w, side);
    };
    list.push_back({fmt::format("{}_{}", name, side), "sizes", fmt::format("{} on {} cells a side", name, side),
                    build_sized, name});
  }
}

}  // namespace shoal::bench
