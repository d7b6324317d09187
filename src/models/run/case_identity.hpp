#pragma once

#include <string>
#include <vector>

#include "io/output/checkpoint.hpp"
#include "io/output/fields_file.hpp"
#include "models/case/case_file.hpp"

namespace shoal::models {

/// What a resumed run must share with the one that it goes on from: the case's statements and its input files.
class CaseIdentity {
 public:
  /// The model must have been set up from `file`, which so has learnt which files it names.
  explicit CaseIdentity(const CaseFile& file);

  /// A checksum of it all.
  [[nodiscard]] std::string digest() const;
  void save(const io::AddBlob& add) const;
  /// Refuses the checkpoint of another case. `name` stands for it in messages.
  void require_in(const io::Checkpoint& checkpoint, const std::string& name, const io::FieldsLayout& layout) const;

 private:
  struct Input {
    std::filesystem::path file;
    std::string fingerprint;  ///< With the key that names the file.
  };

  [[nodiscard]] std::string fingerprints() const;

  std::vector<std::string> statements_;
  std::vector<Input> inputs_;
};

}  // namespace shoal::models
