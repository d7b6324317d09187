#pragma once

/// Staggered grids, fields that know where on them they sit, and their operators. Link with shoal::models.

#include <shoal/field.hpp>
#include <shoal/geometry.hpp>
#include <vector>

namespace shoal {

/// The outermost layer along an axis, which keeps its rank.
Expr edge(const Field& f, Axis axis, Side side);

/// These move a field half a cell along `axis`, from centres to faces or back. Each point of the result takes...
Field neighbor(const Field& f, Axis axis, Side side);  ///< ...the value on one side of it;
Field difference(const Field& f, Axis axis);           ///< ...the upper value less the lower;
Field interpolate(const Field& f, Axis axis);          ///< ...the value between them;
Field derivative(const Field& f, Axis axis);           ///< ...the difference for each metre;
Field divergence(const Field& flux, Axis axis);        ///< ...the net outflow for each unit of volume.

/// Along every axis on which it is not yet at `where`.
Field interpolate(const Field& f, Location where);
/// One component for each axis that is not flat, x first.
std::vector<Field> gradient(const Field& f);
Field divergence(const std::vector<Field>& flux);
Field laplacian(const Field& f);
/// The upward component, from the flow along x and y.
Field curl(const Field& u, const Field& v);
/// The components along x, y and z.
std::vector<Field> curl(const Field& u, const Field& v, const Field& w);

}  // namespace shoal
