// The [output] table of an ocean case.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "grid/places.hpp"
#include "models/ocean/case.hpp"
#include "models/ocean/operators.hpp"

namespace shoal::models {
namespace {

using Extent = Product::Extent;

struct Slice {
  std::string name;
  Axis across;
  std::int64_t cell;
};

Product field_product(const std::string& name, const Ocean::Setup& setup) {
  Product product{.name = name, .long_name = name, .value = [name](const Ocean::Place& place) { return place[name]; }};
  const auto describe = [&](const char* units, const std::string& long_name) {
    product.units = units;
    product.long_name = long_name;
  };
  for (std::size_t k = 0; k < velocity_names.size(); ++k) {
    const char axis = "xyz"[k];
    if (name == velocity_names[k]) describe("m s-1", fmt::format("Velocity along {}", axis));
    if (name == fmt::format("vorticity_{}", axis)) describe("s-1", fmt::format("Vorticity about {}", axis));
  }
  const auto tracer = std::ranges::find(setup.tracers, name, &Ocean::Tracer::name);
  product.about_zero = tracer == setup.tracers.end();
  if (tracer != setup.tracers.end() && tracer->buoyancy == 1) describe("m s-2", "Buoyancy");
  return product;
}

const std::string& read_field_name(const Entry& entry, const Ocean::Setup& setup) {
  const std::vector<std::string> known = field_names(setup);
  if (std::ranges::count(known, entry.text()) == 0) {
    entry.refuse(fmt::format("is \"{:.60}\", but the fields are {}", entry.text(), fmt::join(known, ", ")));
  }
  return entry.text();
}

Slice read_slice(const Entry& entry, const Grid& grid) {
  check_name(entry, entry.key());
  entry.allow({"x", "y", "z"});
  const std::vector<Entry> given = entry.members();
  if (given.size() != 1) entry.refuse("takes one position, as in { z = -10 }");
  const auto across = static_cast<Axis>(given[0].key()[0] - 'x');
  const GridAxis& cells = grid[across];
  if (cells.topology() == Topology::flat) given[0].refuse("is a flat axis");
  const double position = given[0].within(cells.face(0), cells.face(cells.cells()), io::Measure::length);
  std::int64_t cell = 0;
  while (cell + 1 < cells.cells() && cells.face(cell + 1) <= position) ++cell;
  return {entry.key(), across, cell};
}

std::vector<Entry> members_of(const Entry& table, std::string_view key) {
  const auto entry = table.find(key);
  return entry ? entry->members() : std::vector<Entry>();
}

}  // namespace

void read_products(const Entry& root, OceanCase& model) {
  const Entry table = root.section("output", {"every", "series_every", "checkpoint_every", "fields", "picture",
                                              "report", "slices", "profiles", "averages", "averaged_profiles"});
  const Grid& grid = model.grid;
  const Ocean::Setup& setup = model.setup;
  const auto add = [&](const Entry& blamed, Product product) {
    if (std::ranges::count(model.products, product.name, &Product::name) > 0) {
      blamed.refuse(fmt::format("makes a second variable called {}", product.name));
    }
    model.products.push_back(std::move(product));
  };

  // The report and the slices show the picture's field first, then the velocity and the tracers.
  std::vector<std::string> state = field_names(setup);
  state.resize(velocity_names.size() + setup.tracers.size());
  const auto picture = table.find("picture");
  std::vector<std::string> shown{picture ? read_field_name(*picture, setup) : state[setup.tracers.empty() ? 0 : 3]};
  std::ranges::copy_if(state, std::back_inserter(shown),
                       [first = shown[0]](const auto& name) { return name != first; });

  if (const auto fields = table.find("fields")) {
    for (const Entry& item : fields->items()) add(item, field_product(read_field_name(item, setup), setup));
  } else {
    for (const std::string& name : state) add(table, field_product(name, setup));
  }
  const bool is_solid = grid.axes().size() == 3;
  if (!is_solid) {
    if (std::ranges::count(model.products, shown[0], &Product::name) == 0) add(table, field_product(shown[0], setup));
    for (const std::string& name : shown) {
      if (std::ranges::count(model.products, name, &Product::name) > 0) model.shown.push_back(name);
    }
  }

  std::vector<Slice> slices;
  for (const Entry& entry : members_of(table, "slices")) slices.push_back(read_slice(entry, grid));
  if (is_solid && slices.empty()) slices.push_back({"section", Axis::y, grid[Axis::y].cells() / 2});
  for (const Slice& slice : slices) {
    for (const std::string& name : shown) {
      Product product = field_product(name, setup);
      product.name = slice.name + "_" + name;
      product.long_name +=
          fmt::format(" at {} = {:.4g} m", "xyz"[index_of(slice.across)], grid[slice.across].center(slice.cell));
      product.extent = Extent::slice;
      product.across = slice.across;
      product.cell = slice.cell;
      if (is_solid && &slice == slices.data()) model.shown.push_back(product.name);
      add(table, std::move(product));
    }
  }

  for (const std::string_view key : {"profiles", "averages", "averaged_profiles"}) {
    const Extent extent = key == "averages" ? Extent::volume : Extent::profile;
    const bool averaged = key != "profiles";
    for (const Entry& entry : members_of(table, key)) {
      check_name(entry, entry.key());
      if (extent == Extent::profile && grid[Axis::z].topology() == Topology::flat)
        entry.refuse("is along z, which is flat");
      const char* over = extent == Extent::volume ? "time" : averaged ? "x, y and time" : "x and y";
      add(entry, {.name = entry.key(),
                  .long_name = fmt::format("Mean of {} over {}", entry.text(), over),
                  .value = read_term(entry, setup),
                  .extent = extent,
                  .averaged = averaged});
    }
  }
}

}  // namespace shoal::models
