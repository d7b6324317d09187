#include "models/run/case_identity.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "io/text.hpp"
#include "models/run/migration.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

bool may_change_on_resume(const std::string& statement) {
  constexpr std::array keys = {"time.end ",      "time.max_steps ", "output.checkpoint_every ",
                               "output.geotiff", "output.report ",  "compute.",
                               "title "};
  return std::ranges::any_of(keys, [&](const char* key) { return statement.starts_with(key); });
}

/// Observations are drawn in the report, and move no water.
bool is_only_shown(const std::string& key) { return key.find(".observed") != std::string::npos; }

/// Such a raster has had its whole effect once the run has begun.
bool only_starts_the_run(const std::string& key) {
  return key.starts_with("grid.bathymetry") || key.starts_with("initial.");
}

/// `gauges = "a.csv"` is short for `gauges = { file = "a.csv" }`. The key is the first word of `line`.
std::string in_short_form(std::string line) {
  constexpr std::string_view member = ".file ";
  const std::size_t at = line.find(member);
  return at < line.find(' ') ? line.erase(at, member.size() - 1) : line;
}

uLong extend_checksum(uLong sum, std::string_view bytes) {
  return crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// The size and a CRC-32 of samples; then, if they leave gaps and the `whole` is wanted, one of all. A world's raster
/// is gigabytes of which a case reads little.
std::string fingerprint(const std::filesystem::path& file, bool whole) {
  constexpr std::uintmax_t piece_bytes = 1 << 16, most_pieces = 1 << 10;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error) return "";  // Some of GDAL's rasters are folders.
  const auto checksum = [&](std::uintmax_t stride) {
    std::ifstream stream(file, std::ios::binary);
    std::vector<char> piece(piece_bytes);
    uLong sum = 0;
    for (std::uintmax_t at = 0; at < size; at += stride) {
      stream.seekg(static_cast<std::streamoff>(at)).read(piece.data(), piece_bytes);
      sum = extend_checksum(sum, {piece.data(), static_cast<std::size_t>(stream.gcount())});
    }
    return fmt::format(" {:08x}", sum);
  };
  const std::uintmax_t stride = std::max(piece_bytes, size / most_pieces);
  return std::to_string(size) + checksum(stride) + (whole && stride > piece_bytes ? checksum(piece_bytes) : "");
}

std::string join_with_nulls(const std::vector<std::string>& parts) {
  return fmt::to_string(fmt::join(parts, std::string_view("\0", 1)));
}

std::vector<std::string> lines_of(const io::Checkpoint& checkpoint, const std::string& blob) {
  std::istringstream text{std::string(checkpoint.text(blob))};
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line, '\0');) {
    if (!line.empty()) lines.push_back(in_short_form(line));
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

CaseIdentity::CaseIdentity(const CaseFile& file) : statements_(file.statements()) {
  std::erase_if(statements_, may_change_on_resume);
  for (std::string& statement : statements_) {
    std::erase(statement, '\0');
    statement = in_short_form(statement);
  }
  std::ranges::sort(statements_);
  for (const auto& [key, path] : file.inputs()) {
    if (is_only_shown(key)) continue;
    inputs_.push_back({path, in_short_form(key + ' ' + fingerprint(path, !only_starts_the_run(key)))});
    std::erase(inputs_.back().fingerprint, '\0');
  }
}

std::string CaseIdentity::fingerprints() const {
  std::vector<std::string> lines(inputs_.size());
  std::ranges::transform(inputs_, lines.begin(), &Input::fingerprint);
  return join_with_nulls(lines);
}

std::string CaseIdentity::digest() const {
  return fmt::format("{:08x}", extend_checksum(0, join_with_nulls(statements_) + fingerprints()));
}

void CaseIdentity::save(const io::AddBlob& add) const {
  add("case", io::bytes_of(join_with_nulls(statements_)));
  add("inputs", io::bytes_of(fingerprints()));
}

void CaseIdentity::require_in(const io::Checkpoint& checkpoint, const std::string& name,
                              const io::FieldsLayout& layout) const {
  const std::vector<std::string> statements = lines_of(checkpoint, "case");
  Amendments amendments;
  std::ranges::set_difference(statements, statements_, std::back_inserter(amendments.removed));
  std::ranges::set_difference(statements_, statements, std::back_inserter(amendments.added));
  if (checkpoint.value<int>("state_version") == 1) {
    if (const std::vector<std::string> sides = sides_no_longer_open(statements_, layout); !sides.empty()) {
      fail(
          R"({} is from a Shoal in which these sides were open by default; to go on as it did, add boundary.{} = "open")",
          name, fmt::join(sides, R"( = "open" and boundary.)"));
    }
    drop_restatements(amendments, statements);
  }
  for (const auto& [verb, lines] : {std::pair("had", amendments.removed), {"did not have", amendments.added}}) {
    if (lines.empty()) continue;
    fail("{} is from a case that {} {}; resume with the same settings, or start again with --overwrite", name, verb,
         io::quote(lines[0]));
  }
  const std::vector<std::string> stored = lines_of(checkpoint, "inputs");
  for (const Input& input : inputs_) {
    if (input.fingerprint.starts_with("gauges ")) continue;  // What counts of it is compared with fields.nc.
    // Version 1 has only the checksum of the samples.
    if (std::ranges::any_of(stored, [&](const auto& each) { return input.fingerprint.starts_with(each); })) continue;
    fail("{} has changed since {} was written; put it back as it was, or start again with --overwrite",
         input.file.string(), name);
  }
}

}  // namespace shoal::models
