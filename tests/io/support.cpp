#include "support.hpp"

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "io/file.hpp"
#include "io/raster/crs.hpp"

namespace shoal::io {

WithFolder::WithFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "shoal io #é-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::runtime_error("can't make a temporary folder");
  folder_ = pattern;
}

WithFolder::~WithFolder() { std::filesystem::remove_all(folder_); }

std::filesystem::path WithFolder::save(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string contents_of(const std::filesystem::path& file) { return read_start(file, UINT64_MAX); }

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

std::string why_no_gdal() {
  const std::string refusal = refusal_of([] { parse_crs("", "a coordinate system"); });
  return refusal.find("takes GDAL") == std::string::npos ? "" : refusal;
}

FileSizeLimit::FileSizeLimit(std::uintmax_t bytes) {
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  previous_ = limit.rlim_cur;
  limit.rlim_cur = bytes;
  setrlimit(RLIMIT_FSIZE, &limit);
}

FileSizeLimit::~FileSizeLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = previous_;
  setrlimit(RLIMIT_FSIZE, &limit);
}

}  // namespace shoal::io
