#include "io/output/checkpoint.hpp"

#include <zlib.h>

#include <sstream>

#include "fuzz.hpp"

void fuzz(const std::string& bytes) {
  // The fuzzer would never guess a checksum, so each input is also tried with the right one after it.
  const std::uint32_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  for (const std::string& contents : {bytes, bytes + std::string(reinterpret_cast<const char*>(&checksum), 4)}) {
    allow_refusal([&] {
      const shoal::io::Checkpoint checkpoint(std::make_unique<std::istringstream>(contents), "checkpoint");
      allow_refusal([&] { require(checkpoint.text("case").size() < contents.size()); });
      allow_refusal([&] { checkpoint.value<double>("time"); });
      allow_refusal([&] { checkpoint.text("elevation"); });
    });
  }
}
