#pragma once

#include <shoal/param.hpp>
#include <shoal/program.hpp>
#include <utility>

#include "lower/node.hpp"

namespace shoal::detail {

/// The library's way in to the private parts of the public classes.
struct Access {
  static const NodePtr& node(const Expr& expr);
  static Expr expr(NodePtr node) {
    Expr result;
    result.node_ = std::move(node);
    return result;
  }
  static const std::shared_ptr<Buffer>& buffer(const AnyView& view);
  static const Selection& selection(const AnyView& view) { return view.selection_; }
  static AnyView view(std::shared_ptr<Buffer> buffer, const Selection& selection) {
    AnyView result;
    result.buffer_ = std::move(buffer);
    result.selection_ = selection;
    return result;
  }
  static void read(const AnyView& view, void* to, std::size_t count) { view.read(to, count); }
  static void write(const AnyView& view, const void* from, std::size_t count) { view.write(from, count); }
  static DType type(const AnyParam& param) { return param.type_; }
  static const std::shared_ptr<Cell>& cell(const AnyParam& param);
  static runtime::Backend& backend(const Device& device) { return static_cast<runtime::Backend&>(*device.backend_); }
  static Device device(runtime::Backend& backend) { return Device(backend); }
  static Recorded& recorded(const Program& program);
  static Program program(std::unique_ptr<Recorded> recorded);
};

}  // namespace shoal::detail
