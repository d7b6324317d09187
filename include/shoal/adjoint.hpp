#pragma once

/// Gradients by reverse-mode differentiation.

#include <functional>
#include <optional>
#include <shoal/array.hpp>
#include <shoal/options.hpp>
#include <shoal/param.hpp>

namespace shoal {

namespace detail {

class Differentiated;

/// An array or a Param that a gradient is taken with respect to. A view stands for all of its array.
struct Independent {
  Independent(const AnyView& view) : array(view) {}
  Independent(const AnyParam& number) : param(number) {}
  template <class OnGrid>
  requires requires(const OnGrid& it) { AnyView(it.view()); }
  Independent(const OnGrid& on_grid) : array(on_grid.view()) {}

  std::optional<AnyView> array;
  std::optional<AnyParam> param;
};

}  // namespace detail

/// The same values, with a derivative of zero.
Expr stop_gradient(const Expr& a);

/// What adjoint() takes. No choice changes a bit of the gradient, but for those of Options that change any result.
struct AdjointOptions {
  /// The bytes that checkpoints, tapes and derivatives may take; by default most of what is free.
  std::optional<std::int64_t> memory;
  Options options;
};

/// A recorded function with its gradient. It keeps its arrays alive.
class Adjoint {
 public:
  /// Holds nothing until an adjoint is moved into it.
  Adjoint() noexcept;
  Adjoint(Adjoint&&) noexcept;
  Adjoint& operator=(Adjoint&&) noexcept;
  ~Adjoint();

  /// The function's value for the arrays and Params as they are now, which it leaves so. It also takes the gradient.
  double run();

  /// Of the last run, with respect to what the view held at its start.
  template <class T>
  [[nodiscard]] Array<std::remove_const_t<T>> gradient(const View<T>& view) const {
    return detail::ArrayFactory::adopt<std::remove_const_t<T>>(gradient_of(view));
  }
  template <std::floating_point T>
  [[nodiscard]] T gradient(const Param<T>& param) const {
    return static_cast<T>(gradient_of(param).item());
  }
  /// The most bytes that the last run held in checkpoints and tapes.
  [[nodiscard]] std::int64_t stored_bytes() const;
  /// The plans and kernels of the last run, forwards and backwards.
  [[nodiscard]] std::string source() const;

 private:
  friend Adjoint adjoint(const std::function<Expr()>&, const std::vector<detail::Independent>&, const AdjointOptions&);
  [[nodiscard]] detail::Differentiated& held() const;
  [[nodiscard]] detail::AnyView gradient_of(const detail::Independent& listed) const;

  std::unique_ptr<detail::Differentiated> held_;
};

/// Records the statements of `function`, which returns one number, and runs none of them. They may include runs of
/// Programs. An outermost repeat() counts its turns as steps.
Adjoint adjoint(const std::function<Expr()>& function, const std::vector<detail::Independent>& with_respect_to,
                const AdjointOptions& options = {});

}  // namespace shoal
