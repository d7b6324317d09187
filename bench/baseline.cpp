#include "baseline.hpp"

#include "runtime/cpu/system_compiler.hpp"

namespace shoal::bench {

bool PlainBaseline::exists(const Definition& definition, const Device& device) {
  const Dialect dialect = runtime::open_backend(device.name()).target().dialect;
  const bool has_openmp = dialect == Dialect::cpu && runtime::find_compiler().filename() != "zig";
  return !definition.plain.empty() && (has_openmp || dialect == Dialect::cuda);
}

PlainBaseline::PlainBaseline(const std::string& routine, const Workload& workload) {
  const auto length = [&](int from_last) {
    return from_last < workload.cells.rank() ? workload.cells[workload.cells.rank() - 1 - from_last] : 1;
  };
  PlainProblem problem{routine, length(2), length(1), length(0), workload.steps, {}};
  for (const Field& field : workload.fields) problem.arrays.push_back(add_array_like(field.array));
  // Plain code can't step one field in place.
  if (workload.steps > 1 && workload.fields.size() == 1) {
    problem.arrays.push_back(add_array_like(workload.fields[0].array));
  }
  runtime::Backend& backend = runtime::open_backend(workload.device().name());
  run_ = backend.target().is_gpu() ? plain_on_cuda(problem, backend) : plain_on_cpu(problem, backend.target().units);
}

// Shoal may pad rows, so the storage is one long row. It lies on huge pages, as Shoal's own arrays do.
void* PlainBaseline::add_array_like(const AnyArray& model) {
  return std::visit(
      [&]<class T>(const View<T>& array) -> void* {
        const View<T> storage = zeros<T>({array.size()}, array.device());
        storage_.emplace_back(storage);
        arrays_.emplace_back(std::in_place_type<View<T>>, wrap(storage.data(), array.shape(), array.device()));
        return storage.data();
      },
      model);
}

void PlainBaseline::start_from(const Workload& workload) const {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    write(arrays_[i], read(workload.fields[i % workload.fields.size()].array));
  }
}

}  // namespace shoal::bench
