// Makes the mistake that its argument names: something that every rank must do, the first does alone.
#include <iostream>
#include <shoal/shoal.hpp>

using namespace shoal;

namespace {

void make(std::string_view mistake) {
  const Device device = Device::distributed("reference");
  const bool is_first = device.rank() == 0;
  if (mistake == "array" && is_first) static_cast<void>(zeros<float>({20, 102}, device));
  auto u = full<float>({20, 100}, 1, device);
  Program step = compile([&] { u = shift(periodic(u), 0, 1); });
  step.run(1);
  if (mistake == "read" && is_first) std::cout << u.at(3, 3);
  if (mistake == "sum" && is_first) std::cout << sum(u).item();
  if (mistake == "last" && is_first) std::cout << u.at(3, 3);
  if (mistake == "last") return;
  step.run(2);
  std::cout << u.at(3, 3);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 2) make(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
