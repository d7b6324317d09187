#pragma once

#include <span>
#include <vector>

#include "models/shallow_water/fault.hpp"

namespace shoal::models {

/// What a gauge measured, above still water.
struct Waveform {
  std::vector<double> times, heights;
  std::vector<std::vector<double>> responses;  ///< For each time, what a metre of slip on each fault gives.
};

struct SlipFit {
  std::vector<double> slips;
  double spread = 0;              ///< The standard deviation of slip that the chosen smoothing expects, in metres.
  std::vector<double> misfits;    ///< Of each waveform: the rms of what is left, in metres.
  std::vector<double> explained;  ///< And the share of its variance that is gone.
};

/// The smooth slips, none below zero, that fit best. The weight of the smoothing is that which makes the records most
/// likely: Akaike's Bayesian information criterion, as in Yabuki and Matsu'ura (1992).
///
/// Where the faults can't make a record's shape, least squares shrinks the wave, and so the hazard. `holds_crests`
/// keeps the height and time of each first crest all the same.
SlipFit fit_slips(std::span<const Fault> faults, std::span<const Waveform> waveforms, bool holds_crests);

}  // namespace shoal::models
