#pragma once

#include <map>

#include "ir/program.hpp"

namespace shoal::transform {

/// Restates stages that write in place so that each makes a new version of its field. Copies and swaps vanish:
///
///     old = u;  u[in] = f(old);  swap(u, v)    becomes    u.1 = u with [in] = f(u),  after which
///                                                         old holds u,  u holds v,  and v holds u.1
class Versions {
 public:
  /// With `keeps_products`, a product with 1 is no copy.
  Versions(ir::Program& program, bool keeps_products) : program_(program), keeps_products_(keeps_products) {}

  std::vector<ir::Stage> convert(std::span<const ir::Stage> stages);
  /// The version that a field holds by now.
  [[nodiscard]] int current(int field) const;
  void set_current(int field, int version) { current_[field] = version; }
  /// Has all stages that name one of these, which may overlap in memory, run in order and in place.
  void keep_in_place(const ir::FieldSet& aliases);

 private:
  void convert_store(ir::Stage stage, std::vector<ir::Stage>& into);
  ir::Stage in_place(ir::Stage stage, const ir::FieldSet& written);
  ir::Stage convert_region(const ir::Stage& region, const ir::FieldSet& written);
  [[nodiscard]] ir::FieldSet with_aliases(ir::FieldSet written, const ir::Stage& stage) const;
  [[nodiscard]] std::optional<int> copied_field(const ir::Stage& stage);

  ir::Program& program_;
  bool keeps_products_;
  std::map<int, int> current_;
  std::map<int, ir::FieldSet> aliases_;
  ir::FieldSet fresh_;  // Temporaries whose one stage needs nothing of the turn before.
};

}  // namespace shoal::transform
