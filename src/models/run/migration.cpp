#include "models/run/migration.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <regex>

namespace shoal::models {
namespace {

/// Only its start is read, as a formula would exhaust the stack of std::regex.
bool matches(const std::string& statement, const std::string& pattern) {
  return std::regex_match(statement.substr(0, 200), std::regex(pattern, std::regex::icase));
}

bool any_matches(const std::vector<std::string>& statements, const std::string& pattern) {
  return std::ranges::any_of(statements, [&](const std::string& statement) { return matches(statement, pattern); });
}

/// Edges that make another grid are caught by the coordinates in fields.nc.
bool is_old_default(const std::string& statement) {
  constexpr std::array defaults = {R"(equations = linear)",
                                   R"((faults|fault\[\d+\])\.reference = top cent(er|re))",
                                   R"(boundary\.\w+ = open)",
                                   R"(boundary\.\w+(\.velocity)? = free.slip)",
                                   R"(boundary\.\w+\.elevation\.sea_level = 0)",
                                   R"(grid\.(x|y|lon|lat)\[\d\] = .*)",
                                   R"(.*\.(encoding = .*|positive = up|units = m|fill = -9999))"};
  return std::ranges::any_of(defaults, [&](const char* pattern) { return matches(statement, pattern); });
}

bool had_no_effect(const std::string& statement, const std::vector<std::string>& statements) {
  const auto had = std::bind_front(any_matches, std::cref(statements));
  if (statement.starts_with("manning")) return !had("equations = nonlinear");
  const auto mixed_by = [&](const std::string& key) {
    return had(R"(closure(\.name)? = (?!none).*)") || had(key + " = (?!0$).*");
  };
  if (matches(statement, R"(boundary\.\w+((\.velocity)? = no.slip|\.[uvw]\.(value|gradient) = .*))"))
    return !mixed_by("viscosity");
  std::smatch tracer;
  const std::string key = statement.substr(0, statement.find(" = "));
  return std::regex_match(key, tracer, std::regex(R"(boundary\.\w+\.(\w+)\.(value|gradient))")) &&
         !mixed_by(R"(diffusivity(\.)" + tracer.str(1) + ")?");
}

}  // namespace

void drop_restatements(Amendments& amendments, const std::vector<std::string>& statements) {
  std::erase_if(amendments.removed, [&](const std::string& statement) {
    const bool gained_unit = statement.starts_with("fault") && std::erase(amendments.added, statement + " m") > 0;
    return gained_unit || had_no_effect(statement, statements);
  });
  std::erase_if(amendments.added, is_old_default);
}

std::vector<std::string> sides_no_longer_open(const std::vector<std::string>& statements,
                                              const io::FieldsLayout& layout) {
  const auto says = [&](const std::string& start) { return any_matches(statements, "boundary\\." + start + ".*"); };
  const std::vector<double>& x = layout.coordinates.back().values;
  const bool circles =
      layout.coordinates.back().name == "lon" && x.size() > 1 && x.back() + x[1] - 2 * x[0] > 360 - 1e-6;
  if (circles && !says("(west|east)")) return {"west", "east"};
  std::vector<std::string> sides;
  for (const auto& [side, across] : {std::pair("west", "(south|north)"),
                                     {"east", "(south|north)"},
                                     {"south", "(west|east)"},
                                     {"north", "(west|east)"}}) {
    if (layout.coordinates.size() == 2 && !says(side) && says(std::string(across) + "\\.elevation\\b"))
      sides.emplace_back(side);
  }
  return sides;
}

}  // namespace shoal::models
