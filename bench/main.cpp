// `shoal bench` on its own, for machines that lack the libraries which the models need.

#include <cstdio>
#include <shoal/error.hpp>

#include "flags.hpp"

int main(int argc, char** argv) {
  try {
    CLI::App app("Time workloads beside plain loops", "shoal_bench");
    shoal::bench::Request request;
    shoal::bench::add_flags(app, request);
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
    return shoal::bench::run(request);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "shoal_bench: %s\n", error.what());
    return dynamic_cast<const shoal::Error*>(&error) != nullptr ? 2 : 1;
  }
}
