#pragma once

#include <map>
#include <shoal/ocean.hpp>

#include "models/run/simulation.hpp"

namespace shoal::models {

/// A variable of the fields file, computed at the cells' centres.
struct Product {
  enum class Extent : std::uint8_t { volume, slice, profile };

  std::string name, units, long_name;
  Ocean::Term value;
  Extent extent = Extent::volume;
  Axis across = Axis::z;  ///< Of a slice,
  std::int64_t cell = 0;  ///< and where along that axis it lies.
  bool averaged = false;  ///< Over the time since the last record.
  bool about_zero = false;

  /// Those that it varies along, x first.
  [[nodiscard]] std::vector<Axis> axes(const Grid& grid) const;
};

/// Computes the products of a model, and keeps their means over time by the trapezoidal rule.
class Products {
 public:
  Products(const Ocean& model, Grid grid, std::vector<Product> products);

  void prepare() { accumulate_.prepare(); }
  /// Call it before each step. `restart` begins new means.
  void note_step(double dt, bool restart);
  [[nodiscard]] Array<Dynamic> read(const std::string& name) const;

  void save(const io::AddBlob& add) const;
  void restore(const io::Checkpoint& checkpoint);

 private:
  struct Span {
    double elapsed = 0;
    double owed = 0;  ///< The present state's weight, which is not yet in the integrals.
  };

  [[nodiscard]] Expr present(const Product& product) const;

  const Ocean& model_;
  Grid grid_;
  std::vector<Product> products_;
  std::map<std::string, Array<double>> integrals_;
  Span span_;
  Param<double> kept_, weight_;
  Program accumulate_;
};

}  // namespace shoal::models
