#include "models/ocean/products.hpp"

#include <algorithm>

#include "grid/places.hpp"
#include "grid/slabs.hpp"
#include "models/ocean/operators.hpp"

namespace shoal::models {

std::vector<Axis> Product::axes(const Grid& grid) const {
  if (extent == Extent::profile) return {Axis::z};
  std::vector<Axis> kept = grid.axes();
  if (extent == Extent::slice) std::erase(kept, across);
  return kept;
}

Products::Products(const Ocean& model, Grid grid, std::vector<Product> products)
    : model_(model), grid_(std::move(grid)), products_(std::move(products)) {
  for (const Product& product : products_) {
    if (product.averaged) integrals_.emplace(product.name, zeros<double>(present(product).shape(), grid_.device()));
  }
  const auto record = [this] {
    for (const Product& product : products_) {
      if (!product.averaged) continue;
      Array<double>& integral = integrals_.at(product.name);
      integral = where(kept_ > 0, integral, 0) + weight_ * cast<double>(present(product));
    }
  };
  accumulate_ = compile(record, {.tune = false});
}

Expr Products::present(const Product& product) const {
  const Ocean::Place place = model_.at(centers);
  const Field field = like(shared_among_cells(place.flow.velocity[0]), product.value(place));
  if (product.extent == Product::Extent::volume) return field.values();
  if (product.extent == Product::Extent::profile) return horizontal_mean(field);
  return slice_axis(field.values(), array_axis(grid_, product.across), product.cell);
}

void Products::note_step(double dt, bool restart) {
  if (restart) span_ = {};
  kept_ = span_.elapsed;
  weight_ = span_.owed + dt / 2;
  accumulate_.run();
  span_ = {span_.elapsed + dt, dt / 2};
}

Array<Dynamic> Products::read(const std::string& name) const {
  const Product& product = *std::ranges::find(products_, name, &Product::name);
  Expr values = present(product);
  if (product.averaged && span_.elapsed > 0)
    values = (integrals_.at(name) + span_.owed * cast<double>(values)) / span_.elapsed;
  auto result = zeros(values.shape(), grid_.precision(), grid_.device());
  result = values;
  return result;
}

void Products::save(const io::AddBlob& add) const {
  add("averaged_span", io::bytes_of(span_));
  for (const auto& [name, integral] : integrals_) detail::save_slabs("integral " + name, integral, add);
}

void Products::restore(const io::Checkpoint& checkpoint) {
  span_ = checkpoint.value<Span>("averaged_span");
  for (const auto& [name, integral] : integrals_)
    detail::restore_slabs("integral " + name, integral, checkpoint.reader());
}

}  // namespace shoal::models
