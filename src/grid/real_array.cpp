#include "grid/real_array.hpp"

#include "array/node.hpp"

namespace shoal::detail {

RealArray::RealArray(const Shape& shape, DType precision, const Device& device, const std::string& name) {
  if (precision == DType::float64) {
    array_.emplace<Array<double>>(zeros<double>(shape, device));
  } else {
    array_.emplace<Array<float>>(zeros<float>(shape, device));
  }
  if (!name.empty()) visit([&](auto& array) { array.named(name); });
}

Expr RealArray::values() const {
  return std::visit([](const auto& array) { return Expr(array); }, array_);
}

void RealArray::assign(const Source& source) {
  visit([&](auto& array) { array = source; });
}

bool RealArray::move_from(RealArray& source) {
  return visit([&]<class T>(Array<T>& array) {
    const std::shared_ptr<Buffer> before = Access::buffer(array);
    array = std::move(std::get<Array<T>>(source.array_));
    return Access::buffer(array) != before;
  });
}

void RealArray::upload(std::span<const double> values) {
  if (auto* wide = std::get_if<Array<double>>(&array_)) return wide->upload(values);
  std::get<Array<float>>(array_).upload(std::vector<float>(values.begin(), values.end()));
}

std::vector<double> RealArray::to_vector() const {
  if (const auto* wide = std::get_if<Array<double>>(&array_)) return wide->to_vector();
  const std::vector<float> narrow = std::get<Array<float>>(array_).to_vector();
  return {narrow.begin(), narrow.end()};
}

}  // namespace shoal::detail
