#include "models/run/case_identity.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

bool may_change_on_resume(const std::string& statement) {
  constexpr std::array keys = {"time.end ", "time.max_steps ", "output.checkpoint_every ", "compute.", "title "};
  return std::ranges::any_of(keys, [&](const char* key) { return statement.starts_with(key); });
}

/// Observations are drawn in the report, and move no water.
bool is_only_shown(const std::string& key) { return key.starts_with("gauge"); }

/// The size and a CRC-32. A world's raster is gigabytes of which a case reads little, so a large file is sampled.
std::string fingerprint(const std::filesystem::path& file) {
  constexpr std::uintmax_t piece_bytes = 1 << 16, most_pieces = 1 << 10;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error) return "";  // Some of GDAL's rasters are folders.
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> piece(piece_bytes);
  uLong sum = 0;
  for (std::uintmax_t at = 0; at < size; at += std::max(piece_bytes, size / most_pieces)) {
    stream.seekg(static_cast<std::streamoff>(at)).read(piece.data(), piece_bytes);
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(piece.data()), static_cast<std::size_t>(stream.gcount()));
  }
  return fmt::format("{} {:08x}", size, sum);
}

std::string join_with_nulls(const std::vector<std::string>& parts) {
  return fmt::to_string(fmt::join(parts, std::string_view("\0", 1)));
}

std::vector<std::string> split_at_nulls(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find('\0'), text.size());
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

}  // namespace

CaseIdentity::CaseIdentity(const CaseFile& file) : statements_(file.statements()) {
  std::erase_if(statements_, may_change_on_resume);
  for (std::string& statement : statements_) std::erase(statement, '\0');
  for (const auto& [key, path] : file.inputs()) {
    if (is_only_shown(key)) continue;
    inputs_.push_back({path, fmt::format("{} {}", key, fingerprint(path))});
    std::erase(inputs_.back().fingerprint, '\0');
  }
}

void CaseIdentity::save(const io::AddBlob& add) const {
  std::vector<std::string> fingerprints(inputs_.size());
  std::ranges::transform(inputs_, fingerprints.begin(), &Input::fingerprint);
  add("case", io::bytes_of(join_with_nulls(statements_)));
  add("inputs", io::bytes_of(join_with_nulls(fingerprints)));
}

void CaseIdentity::require_in(const io::Checkpoint& checkpoint, const std::string& name) const {
  const std::vector<std::string> statements = split_at_nulls(checkpoint.text("case"));
  std::vector<std::string> differences;
  std::ranges::set_symmetric_difference(statements, statements_, std::back_inserter(differences));
  if (!differences.empty()) {
    fail("{} is from a case that {} {}; resume with the same settings, or start again with --overwrite", name,
         std::ranges::binary_search(statements, differences[0]) ? "had" : "did not have", io::quote(differences[0]));
  }
  const std::vector<std::string> fingerprints = split_at_nulls(checkpoint.text("inputs"));
  for (const Input& input : inputs_) {
    if (std::ranges::find(fingerprints, input.fingerprint) != fingerprints.end()) continue;
    fail("{} has changed since {} was written; put it back as it was, or start again with --overwrite",
         input.file.string(), name);
  }
}

}  // namespace shoal::models
