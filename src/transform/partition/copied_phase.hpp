#pragma once

#include "transform/partition/router.hpp"

namespace shoal::partition {

/// Runs stages that halos can't serve, such as a recurrence across a cut. The ranks divide coordinates along which
/// the work is independent, fetch the boxes that their parts touch, and send back what they wrote: a transpose, there
/// and back. If there are no such coordinates, every rank does all the work and keeps its own subdomain.
Phase make_copied_phase(Context& context, std::span<const DividedStage> stages);

enum class Divisibility : std::uint8_t {
  none,        ///< There are no such coordinates.
  along_cuts,  ///< They are those along which a target is cut, so that it stays where it is.
  transposed,
};
Divisibility divisibility_of(ir::Program& program, std::span<const DividedStage> stages, int ranks);

}  // namespace shoal::partition
