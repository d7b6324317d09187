#pragma once

#include <filesystem>
#include <string>

namespace shoal::io {

/// netCDF-C or GDAL, loaded when a file first needs it. A distribution's builds bring a hundred libraries with them,
/// some under the GPL, so Shoal's Python package takes those of rasterio's wheel. It is never unloaded.
class Library {
 public:
  /// `stem` is as in "libgdal". `usual` is the file that Shoal was built with.
  Library(const std::string& stem, const std::filesystem::path& usual);

  /// Why it could not be loaded; empty if it was.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] void* symbol(const char* name) const;
  /// The same, but null if neither it nor what it links has one.
  [[nodiscard]] void* find(const char* name) const;
  /// Where it came with rasterio, the folder of that package, which has its data; otherwise empty.
  [[nodiscard]] std::filesystem::path rasterio() const;

 private:
  bool load(const std::filesystem::path& file);

  void* handle_ = nullptr;
  std::filesystem::path file_;
  std::string problem_;
};

}  // namespace shoal::io
