#pragma once

#include <deque>

#include "models/shallow_water/feedback.hpp"
#include "models/shallow_water/gauge_log.hpp"
#include "models/shallow_water/lookout.hpp"
#include "models/shallow_water/sea_mask.hpp"
#include "models/shallow_water/step_plan.hpp"

namespace shoal {

/// A grid and its nests, stepped together.
///
/// A grid crosses a *window* of time in a loop on the device, in as many steps as it needs. The window of one that has
/// a nest awake is one step long: the nest then crosses the same time, and corrects it. The host only chooses the
/// windows, and wakes each nest as a wave nears it.
class detail::NestedGrids {
 public:
  using Setup = ShallowWater::Setup;
  using Readings = ShallowWater::Readings;

  /// The sides of `setup` must be settled.
  NestedGrids(const std::vector<ShallowWater::NestedGrid>& grids, Setup& setup, const Options& options);

  [[nodiscard]] models::Solver& solver(std::size_t grid) const { return *levels_[grid].solver; }
  [[nodiscard]] const Program& step() const;
  void prepare();

  Readings advance(double until, std::int64_t max_steps);
  /// Calls `move` with each grid, and its place among them.
  void move_beds(const std::function<void(models::Solver&, std::size_t)>& move);
  /// Values of the outermost grid on any other.
  [[nodiscard]] ShallowWater::Cells spread(const ShallowWater::Cells& values, std::size_t grid) const;

  [[nodiscard]] std::vector<double> gauges() const;
  /// The volume that has flowed into the place of nests that still sleep, and so is on no grid that counts.
  [[nodiscard]] double unclaimed_volume() const;

  /// Calls `visit` with each part of the state, but for that of the solvers.
  void for_each_part(const std::function<void(const std::string&, std::span<std::byte>)>& numbers,
                     const std::function<void(const std::string&, const View<Dynamic>&)>& arrays);

 private:
  struct Status {
    std::int64_t is_awake = 0;
    double longest_step = 0;
    double wave_height = 0;          ///< What counted as a wave when it woke.
    std::int64_t steps_to_look = 0;  ///< Before a wave can reach a nest that sleeps in it.
    std::int64_t steps_watched = 0;  ///< Since it woke, or the ground last moved.
  };

  struct Level {
    std::string name;
    std::size_t parent = 0;
    std::vector<std::size_t> nests;
    bool is_linear = false, is_driven = false, is_tuned = false;
    std::optional<models::Footprint> footprint;
    std::optional<models::Surroundings> surroundings;
    std::optional<models::Feedback> feedback;
    std::unique_ptr<models::Solver> solver;
    std::optional<models::Lookout> lookout;
    models::GaugeLog log;
    Program window, sample_parent, correct_parent;
    std::vector<double> recorded_times;  // Of the rows of gauges on the device.
    double step_limit = 0;               // For what may come in through its sides.
    Status status;
  };

  void assign_gauges(const std::vector<ShallowWater::NestedGrid>& grids, const Setup& setup);
  void build(std::size_t k, const std::vector<ShallowWater::NestedGrid>& grids, Setup& setup,
             const models::SeaMask* parents_sea, const Options& options);
  void compile_programs(Level& level, const Options& options);

  void step_alone(double until, std::int64_t most);
  void step_together(double until);
  void cross(Level& level, double until);
  void catch_up(Level& nest, double until);
  void collect_gauges(Level& level);
  [[nodiscard]] models::Pace pace(const Level& level) const;

  [[nodiscard]] bool has_nest_awake(const Level& level) const;
  void look_out(Level& level);
  void wake(Level& nest, double wave_height);
  void wake_the_stirred();

  std::deque<Level> levels_;  // In the order of grids().
  std::vector<ShallowWater::Point> gauges_;
  double highest_wave_;  // The most that can pass for no wave.
  bool has_friction_, is_measured_, steps_are_fixed_, has_woken_ = false;
};

}  // namespace shoal
