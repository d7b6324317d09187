#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <string>

namespace shoal::io {

/// A test with a folder of its own.
class WithFolder : public testing::Test {
 protected:
  WithFolder();
  ~WithFolder() override;

  std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  std::filesystem::path save(const std::string& name, const std::string& bytes) const;

 private:
  std::filesystem::path folder_;
};

std::string contents_of(const std::filesystem::path& file);

/// The message of the shoal::Error that `action` throws, or a remark that there was none.
std::string refusal_of(const std::function<void()>& action);

/// Empty if GDAL can be used.
std::string why_no_gdal();

/// While it lives, no file can grow past a size: a full disk, as far as a writer can tell.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(std::uintmax_t bytes);
  ~FileSizeLimit();

 private:
  std::uintmax_t previous_;
};

inline const std::filesystem::path source_root = SHOAL_SOURCE_DIR;
inline const std::filesystem::path outside_data = source_root / "../shared/data";

}  // namespace shoal::io

#define EXPECT_REFUSAL(statement, words) \
  EXPECT_THAT(shoal::io::refusal_of([&] { statement; }), testing::HasSubstr(words))

#define SKIP_WITHOUT_GDAL() \
  if (const std::string why = shoal::io::why_no_gdal(); !why.empty()) GTEST_SKIP() << why

#define SKIP_WITHOUT_DATA() \
  if (!std::filesystem::exists(shoal::io::outside_data)) GTEST_SKIP() << "no data in " << shoal::io::outside_data
