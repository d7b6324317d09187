#pragma once

#include "runtime/backend.hpp"
#include "runtime/recycler.hpp"

namespace shoal::runtime {

/// Copies between dense rows and rows `rows.pitch` apart, on several threads where that pays. Ignores `rows.offset`.
void scatter_rows(std::byte* pitched, const std::byte* dense, const Rows& rows);
void gather_rows(std::byte* dense, const std::byte* pitched, const Rows& rows);

/// What the back ends that compute in the host's memory have in common. Every call is synchronous.
class HostBackend : public Backend {
 public:
  [[nodiscard]] const std::string& name() const final { return name_; }
  [[nodiscard]] const Target& target() const final { return target_; }

  Memory allocate(std::size_t bytes) final { return recycler_.allocate(bytes); }
  Memory borrow(void* address, std::size_t bytes) final { return {address, 0, bytes, true}; }
  void release(const Memory& memory) noexcept final;

  void zero(const Memory& memory) final;
  void copy(const Memory& to, const Memory& from) final;
  void upload(const Memory& to, const Rows& rows, const void* from) final;
  void download(void* to, const Memory& from, const Rows& rows) final;
  void wait() final {}

 protected:
  HostBackend(std::string name, Target target);

 private:
  std::string name_;
  Target target_;
  Recycler recycler_;
};

}  // namespace shoal::runtime
