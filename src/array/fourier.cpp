#include <shoal/fourier.hpp>

#include "array/fourier_plans.hpp"
#include "array/opaque.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "support/fail.hpp"
#include "support/linear_work.hpp"

namespace shoal {
namespace {

using detail::Access;
using detail::AnyView;
using runtime::FourierPlans;
using runtime::FourierShape;

Shape spectrum_shape(Shape shape) {
  std::int64_t& row = shape[shape.size() - 1];
  row = 2 * (row / 2 + 1);
  return shape;
}

/// Each way is the other's transpose, but for the modes that also stand for their conjugates, and so count twice.
class Transform final : public LinearWork {
 public:
  Transform(FourierPlans plans, const FourierShape& shape, bool is_forward)
      : plans_(std::move(plans)), shape_(shape), is_forward_(is_forward) {}

  [[nodiscard]] std::string_view name() const override { return work().name(); }
  void run(std::span<void* const> handles) override { work().run(handles); }
  [[nodiscard]] std::size_t input() const override { return is_forward_ ? 0 : 1; }

  [[nodiscard]] Transpose transpose() const override {
    Transpose result{std::make_shared<Transform>(plans_, shape_, !is_forward_)};
    std::vector<double>& weights = is_forward_ ? result.before : result.after;
    for (std::int64_t mode = 0; !shape_.is_complex && mode < shape_.modes(); ++mode)
      weights.insert(weights.end(), 2, mode == 0 || 2 * mode == shape_.row() ? 1 : is_forward_ ? 0.5 : 2);
    return result;
  }

 private:
  [[nodiscard]] OpaqueWork& work() const { return *(is_forward_ ? plans_.forward : plans_.backward); }

  FourierPlans plans_;
  FourierShape shape_;
  bool is_forward_;
};

FourierPlans with_transposes(const FourierPlans& plans, const FourierShape& shape) {
  return {std::make_shared<Transform>(plans, shape, true), std::make_shared<Transform>(plans, shape, false)};
}

/// Transforms the rows of a distributed batch that this rank owns, which lie after its margin.
class OnOwnRows final : public OpaqueWork {
 public:
  /// `work` is null if there are none.
  OnOwnRows(std::shared_ptr<OpaqueWork> work, std::array<std::int64_t, 2> skipped_bytes)
      : work_(std::move(work)), skipped_bytes_(skipped_bytes) {}

  [[nodiscard]] std::string_view name() const override { return "FFT"; }
  void run(std::span<void* const> handles) override {
    const auto own = [&](std::size_t at) -> void* { return static_cast<std::byte*>(handles[at]) + skipped_bytes_[at]; };
    if (work_) work_->run({{own(0), own(1)}});
  }

 private:
  std::shared_ptr<OpaqueWork> work_;
  std::array<std::int64_t, 2> skipped_bytes_;
};

FourierPlans plan_own_rows(FourierShape shape, const execute::DistributedBackend& backend, const AnyView& values,
                           const AnyView& spectrum) {
  if (shape.lengths.rank() == values.rank()) internal_error("an FFT runs along the axis that ranks divide");
  const ir::Interval rows = partition::share_of(values.shape()[0], backend.ranks.mine, backend.ranks.count);
  const auto skipped = [&](const AnyView& array) {
    const partition::Patch stored = partition::stored_patch(Access::buffer(array)->layout, backend.ranks);
    return (rows.first - stored.box[0].first) * stored.layout.strides[0] * ir::size_of(stored.layout.type);
  };
  shape.batch = shape.batch / values.shape()[0] * rows.count();
  const FourierPlans local = rows.empty() ? FourierPlans() : detail::plan_transforms(shape, backend.local);
  const std::array skipped_bytes{skipped(values), skipped(spectrum)};
  return {std::make_shared<OnOwnRows>(local.forward, skipped_bytes),
          std::make_shared<OnOwnRows>(local.backward, skipped_bytes)};
}

template <std::floating_point T>
Array<T> zeros_as(const ir::Layout& layout, const Device& device, const std::string& name) {
  runtime::Backend& backend = Access::backend(device);
  const auto buffer = std::make_shared<detail::Buffer>(backend, layout, detail::now());
  backend.zero(buffer->memory());
  return detail::ArrayFactory::adopt<T>(Access::view(buffer, detail::select_all(layout.shape))).named(name);
}

}  // namespace

FourierPlans detail::plan_transforms(const FourierShape& shape, runtime::Backend& backend) {
  switch (backend.target().dialect) {
    case Dialect::reference:
    case Dialect::cpu: return with_transposes(plan_with_pocketfft(shape), shape);
    case Dialect::cuda: return with_transposes(plan_with_cufft(shape, backend), shape);
    case Dialect::opencl: break;
  }
  fail("{} has no FFT library, which the pressure solver needs; use the device cpu or cuda", backend.name());
}

template <std::floating_point T>
Array<T> dense_zeros(const Shape& shape, const Device& device, const std::string& name) {
  return zeros_as<T>(ir::Layout::dense(dtype_of<T>, shape), device, name);
}

template <std::floating_point T>
Array<T> Fourier<T>::zeros_like_spectrum(const std::string& name) const {
  return zeros_as<T>(ir::Layout::owned(dtype_of<T>, spectrum.shape()), spectrum.device(), name);
}

template <std::floating_point T>
Fourier<T>::Fourier(const Shape& shape, int axes, const Device& device)
    : values(dense_zeros<T>(shape, device, "potential")),
      spectrum(axes == 0 ? View<T>(values) : View<T>(dense_zeros<T>(spectrum_shape(shape), device, "spectrum"))) {
  FourierShape transform{.is_double = std::same_as<T, double>};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t length = shape[static_cast<std::size_t>(axis)];
    if (axis < shape.rank() - axes) {
      transform.batch *= length;
    } else {
      transform.lengths.push_back(length);
    }
  }
  if (axes == 0) return;
  const execute::DistributedBackend* distributed = execute::DistributedBackend::of(Access::backend(device));
  plans_ = std::make_shared<FourierPlans>(distributed != nullptr
                                              ? plan_own_rows(transform, *distributed, values, spectrum)
                                              : detail::plan_transforms(transform, Access::backend(device)));
}

template <std::floating_point T>
void Fourier<T>::forward() const {
  if (plans_) detail::submit_opaque(plans_->forward, {values, spectrum});
}

template <std::floating_point T>
void Fourier<T>::backward() const {
  if (plans_) detail::submit_opaque(plans_->backward, {values, spectrum});
}

template Array<float> dense_zeros(const Shape&, const Device&, const std::string&);
template Array<double> dense_zeros(const Shape&, const Device&, const std::string&);
template class Fourier<float>;
template class Fourier<double>;

}  // namespace shoal
