#pragma once

#include "runtime/backend.hpp"

namespace shoal::test {

/// A device whose arrays may have any size, since they hold nothing.
class Hollow final : public runtime::Backend {
 public:
  [[nodiscard]] const std::string& name() const override { return real_.name(); }
  [[nodiscard]] const Target& target() const override { return real_.target(); }
  runtime::Memory allocate(std::size_t bytes) override { return {.bytes = bytes}; }
  runtime::Memory borrow(void* /*address*/, std::size_t bytes) override { return allocate(bytes); }
  void release(const runtime::Memory& /*memory*/) noexcept override {}
  void zero(const runtime::Memory& /*memory*/) override {}
  void copy(const runtime::Memory& /*to*/, const runtime::Memory& /*from*/) override {}
  void upload(const runtime::Memory& /*to*/, const runtime::Rows& /*rows*/, const void* /*from*/) override {}
  void download(void* /*to*/, const runtime::Memory& /*from*/, const runtime::Rows& /*rows*/) override {}
  std::vector<const runtime::Kernel*> load(std::span<const KernelSource> /*sources*/) override { return {}; }
  void launch(const runtime::Launch& /*launch*/) override {}
  void wait() override {}

 private:
  runtime::Backend& real_ = runtime::open_backend("reference");
};

}  // namespace shoal::test
