#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <shoal/error.hpp>
#include <string>

/// Each target defines this. Whatever the bytes, it must return: any exception but a shoal::Error is a finding.
void fuzz(const std::string& bytes);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz(std::string(data, data + size));
  return 0;
}

template <class Function>
void allow_refusal(Function function) {
  try {
    function();
  } catch (const shoal::Error&) {
  }
}

inline void require(bool condition) {
  if (!condition) std::abort();
}
