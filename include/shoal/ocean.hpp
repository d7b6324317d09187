#pragma once

/// The non-hydrostatic Boussinesq equations, by finite volumes on a staggered grid. Link with shoal::models.

#include <cstddef>
#include <limits>
#include <map>
#include <shoal/diverged.hpp>
#include <shoal/grid.hpp>
#include <string_view>

namespace shoal {

/// Stratified, rotating flow in a box. The fields are called "u", "v", "w" and by the names of the tracers.
class Ocean {
 public:
  /// The state at one moment. Its fields carry the conditions of value and gradient at the walls.
  struct Flow {
    Expr time;
    std::array<Field, 3> velocity;  ///< Each on the faces across its axis.
    std::vector<Field> tracers;
    std::vector<std::string> tracer_names;
    std::optional<Field> buoyancy;  ///< If any tracer is buoyant.

    /// A field by its name, or "vorticity_x", "vorticity_y" or "vorticity_z".
    [[nodiscard]] Field operator[](std::string_view name) const;
  };

  /// The points at which a Term is wanted: those of one field, or their outermost layer.
  struct Place {
    Expr x, y, z, t;
    Flow flow;
    Location location;
    std::optional<std::pair<Axis, Side>> wall;  ///< Which layer, for a Condition.

    /// A field of the flow, interpolated to these points.
    [[nodiscard]] Expr operator[](std::string_view name) const;
  };

  /// A number, or a function of the place that is recorded into the step.
  class Term {
   public:
    template <std::invocable<const Place&> Function>
    Term(Function values) : values_(std::move(values)) {}
    Term(double number = 0) : values_([number](const Place&) { return Expr(number); }) {}

    Expr operator()(const Place& place) const { return values_(place); }

   private:
    std::function<Expr(const Place&)> values_;
  };

  /// How the value on a face follows from the cells about it.
  struct Advection {
    static Advection centered(int order);  ///< 2 or 4.
    static Advection upwind(int order);    ///< 3 or 5.
    static Advection weno5();              ///< With the weights of WENO-Z.

    int reach = 1;              ///< How many cells are read on each side of the face.
    bool follows_flow = false;  ///< The cells are then ordered from upstream to downstream, and else along the axis.
    std::function<Expr(std::span<const Expr> cells)> face_value;
    double stable_cfl = 1.73;  ///< The most cells that the flow may cross in a step.
  };

  /// What unresolved eddies add to the viscosity and the diffusivities, at the centres.
  struct Mixing {
    Field viscosity;
    std::vector<Field> diffusivities;  ///< One for each tracer; or none, for the viscosity over `prandtl`.
    double prandtl = 1;
  };
  using Closure = std::function<Mixing(const Flow&)>;
  /// Smagorinsky's closure, with Lilly's damping by stratification.
  static Closure smagorinsky(double coefficient = 0.16, double prandtl = 1);
  /// Anisotropic minimum dissipation.
  static Closure minimum_dissipation(double coefficient = 1.0 / 3);

  /// Something that the flow carries.
  struct Tracer {
    std::string name;
    double diffusivity = 0;
    double buoyancy = 0;  ///< The upward acceleration for each unit of it: 1 for buoyancy itself, g α for heat.
  };

  /// Without one, nothing crosses a wall and the flow slips along it. A value of 0 for a velocity is no slip.
  /// A value or a gradient acts through a viscosity, a diffusivity or a closure, and is refused where there is none.
  struct Condition {
    enum class Kind : std::uint8_t { value, gradient, flux };

    std::string field;
    Axis axis = Axis::z;
    Side side = Side::upper;
    Kind kind = Kind::value;
    Term amount;  ///< A flux is kinematic. It and a gradient are positive along the axis.
  };

  struct Setup {
    Advection advection = Advection::centered(2);
    double viscosity = 0;
    Closure closure;
    std::vector<Tracer> tracers;
    std::function<double(double y)> coriolis;  ///< The parameter f, if any.
    std::map<std::string, Term> initial;       ///< Zero if left out. The velocity loses any divergence.
    std::vector<Condition> conditions;
    std::map<std::string, Term> forcing;  ///< Added to a field's rate of change.

    double cfl = 0.7;  ///< The most cells that the flow crosses in a step, with diffusion, waves and rotation counted.
    double dt = 0;     ///< If above zero, the step to take instead. Once it is unstable, advance() throws Diverged.
    /// If finite, it is taken to resolve the terms. Without it, each step is first tried on the terms alone.
    double max_dt = std::numeric_limits<double>::infinity();
  };

  /// Means over the volume, but for the divergence.
  struct Diagnostics {
    double kinetic_energy = 0;
    double dissipation = 0;  ///< By viscosity and the closure; an upwind scheme's own is not counted.
    double max_divergence = 0;
    std::vector<double> means;  ///< Of u, v, w and the tracers.
  };

  /// The grid is a plane one, and only z may be stretched. It gives the precision and the device.
  Ocean(const Grid& grid, Setup setup, const Options& options = {});
  Ocean(Ocean&&) noexcept;
  Ocean& operator=(Ocean&&) noexcept;
  ~Ocean();

  /// Steps exactly to `until`, or stops after `max_steps`; a later call then goes on as if there had been no stop.
  /// Throws Diverged.
  void advance(double until, std::int64_t max_steps = std::numeric_limits<std::int64_t>::max());
  /// The length of the step that advance(until) would take first.
  [[nodiscard]] double next_dt(double until) const;
  [[nodiscard]] double time() const;
  [[nodiscard]] std::int64_t steps() const;

  /// The present state, for the user's own statements and programs.
  [[nodiscard]] Place at(Location where = centers) const;
  /// A field on its own points, in row-major order.
  [[nodiscard]] std::vector<double> read(std::string_view name) const;
  [[nodiscard]] Diagnostics diagnostics() const;

  /// Hands over the state in opaque, named parts. A model with the same set-up that restores them goes on bit for bit.
  /// `read` may leave a part whose name starts with "remainder" as it finds it.
  void save(const std::function<void(const std::string& name, std::span<const std::byte> bytes)>& write) const;
  void restore(const std::function<void(const std::string& name, std::span<std::byte> bytes)>& read);

  /// Compiles and tunes now, and not in the first advance().
  void prepare();
  /// One step of three stages, for explain() and benchmark(). Only advance() may run it.
  [[nodiscard]] const Program& step() const;

 private:
  class Stepper;
  std::unique_ptr<Stepper> stepper_;
};

}  // namespace shoal
