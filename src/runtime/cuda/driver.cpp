#include "runtime/cuda/driver.hpp"

#include <array>
#include <memory>

namespace shoal::runtime::cuda {
namespace {

const char* describe(const Driver& api, Result result) {
  const char* text = nullptr;
  return api.error_text(result, &text) == success && text ? text : "unknown error";
}

}  // namespace

const Driver& driver() {
  static const Driver& opened = *[] {
    auto api = std::make_unique<Driver>();
    if (const Result result = api->init(0); result != success)
      fail("NVIDIA's driver did not start ({}, code {}); check nvidia-smi and CUDA_VISIBLE_DEVICES",
           describe(*api, result), result);
    return api.release();
  }();
  return opened;
}

void raise(Result result, const char* action) {
  const std::string message =
      fmt::format("CUDA could not {}: {} (code {})", action, describe(driver(), result), result);
  if (result == out_of_memory) throw OutOfMemory(message + "; use smaller arrays, or free those no longer needed");
  throw Error(message);
}

PointerFacts facts_about(Address address) {
  using enum PointerAttribute;
  PointerFacts facts;
  std::array attributes{memory_type, device_pointer, buffer_id, is_managed, device};
  std::array<void*, attributes.size()> values{&facts.type, &facts.device_address, &facts.buffer, &facts.managed,
                                              &facts.device};
  const Result result = driver().pointer_attributes(attributes.size(), attributes.data(), values.data(), address);
  return result == success ? facts : PointerFacts{};
}

}  // namespace shoal::runtime::cuda
