#pragma once

#include "runtime/backend.hpp"
#include "workload.hpp"

namespace shoal::bench {

extern const char* const plain_loops_text;
extern const char* const plain_kernels_text;

/// What a plain routine works on.
struct PlainProblem {
  std::string routine;
  std::int64_t nz, ny, nx;  ///< 1 along an axis that the workload lacks.
  std::int64_t steps;
  std::vector<void*> arrays;
};

/// Each compiles the routine, and returns what starts one run of it.
std::function<void()> plain_on_cpu(const PlainProblem& problem, int threads);
std::function<void()> plain_on_cuda(const PlainProblem& problem, runtime::Backend& backend);

/// The kernels of one step, in order, and how many blocks each takes.
std::vector<std::pair<KernelSource, std::int64_t>> plain_cuda_kernels(const PlainProblem& problem, int multiprocessors);

/// A workload's plain code, with dense arrays of its own.
class PlainBaseline {
 public:
  static bool exists(const Definition& definition, const Device& device);

  PlainBaseline(const std::string& routine, const Workload& workload);
  PlainBaseline(const PlainBaseline&) = delete;
  PlainBaseline& operator=(const PlainBaseline&) = delete;

  /// Statements that copy the workload's fields.
  void start_from(const Workload& workload) const;
  void run() const { run_(); }
  /// One for each of the workload's fields, and perhaps a spare after them.
  [[nodiscard]] const std::vector<AnyArray>& arrays() const { return arrays_; }

 private:
  void* add_array_like(const AnyArray& model);

  std::vector<AnyArray> storage_;
  std::vector<AnyArray> arrays_;
  std::function<void()> run_;
};

}  // namespace shoal::bench
