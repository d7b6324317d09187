#pragma once

#include "runtime/backend.hpp"
#include "runtime/recycler.hpp"

namespace shoal::runtime {

/// Copies on several threads where that pays.
void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes);
/// The same between dense rows and rows `rows.pitch` apart. Ignores `rows.offset`.
void scatter_rows(std::byte* pitched, const std::byte* dense, const Rows& rows);
void gather_rows(std::byte* dense, const std::byte* pitched, const Rows& rows);
/// On this thread, and without first fetching the lines that it is about to overwrite.
void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes);
/// Has several threads fetch the pages of a new block, which is most of the cost of filling it. Spoils its contents.
void populate(std::byte* block, std::size_t bytes);

/// What the back ends that compute in the host's memory have in common. Every call is synchronous.
class HostBackend : public Backend {
 public:
  [[nodiscard]] const std::string& name() const final { return name_; }
  [[nodiscard]] const Target& target() const final { return target_; }
  std::int64_t available_bytes() final { return recycler_.available_bytes(); }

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
