#pragma once

#include <string>
#include <vector>

#include "io/output/fields_file.hpp"

namespace shoal::models {

/// Of what a checkpoint holds. Raise it when a model's state or the meaning of a case changes, and migrate.
inline constexpr int state_version = 2;

/// How the statements of a case differ from those of a checkpoint.
struct Amendments {
  std::vector<std::string> removed, added;
};

/// Version 1 took cases that are now refused until a key is added or removed. This drops the amendments that only spell
/// out what the checkpoint's `statements` meant then.
void drop_restatements(Amendments& amendments, const std::vector<std::string>& statements);

/// The sides that were open in version 1 and now have another default, if `statements` leave them out.
std::vector<std::string> sides_no_longer_open(const std::vector<std::string>& statements,
                                              const io::FieldsLayout& layout);

}  // namespace shoal::models
