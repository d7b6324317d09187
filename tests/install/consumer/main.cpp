#include <iostream>
#include <shoal/shoal.hpp>

int main() {
  using namespace shoal;
  auto a = from_vector<float>({1, 2, 4, 8}, {4});
  Program step = compile([&] { a = shift(periodic(a), 0, +1) - shift(periodic(a), 0, -1); });
  step.run();
  for (const float value : a.to_vector()) std::cout << value << ';';
}
