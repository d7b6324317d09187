// The models that a case can name.
#include "models/ocean/case.hpp"
#include "models/run/simulation.hpp"
#include "models/shallow_water/case.hpp"

namespace shoal::models {

std::unique_ptr<Simulation> open_simulation(const CaseFile& file, const Device& device, const Warn& warn) {
  // Without a model there is no list of keys, so the first model's list serves to spot a misspelled "model".
  if (!file.root().find("model")) file.root().allow(shallow_water_keys());
  if (file.root().at("model").choice({"shallow_water", "ocean"}) == 1) return open_ocean(file, device);
  return open_shallow_water(file, device, warn);
}

}  // namespace shoal::models
