#pragma once

#include "execute/executable.hpp"

namespace shoal::execute {

/// Copies of the arrays that a program writes, on which it can be timed without changing the user's.
class ScratchCopy {
 public:
  /// Throws OutOfMemory.
  ScratchCopy(const ir::Program& program, runtime::Backend& backend, const Bindings& originals);
  ScratchCopy(const ScratchCopy&) = delete;
  ScratchCopy& operator=(const ScratchCopy&) = delete;
  ~ScratchCopy() { release(); }

  [[nodiscard]] Bindings bindings() const { return {arrays_, originals_.scalars, originals_.first_step, true}; }

 private:
  void release() noexcept;

  runtime::Backend& backend_;
  Bindings originals_;
  std::vector<runtime::Memory> copies_;
  std::vector<runtime::Memory*> arrays_;
};

}  // namespace shoal::execute
