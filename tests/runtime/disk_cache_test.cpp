#include "runtime/disk_cache.hpp"

#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "runtime/fresh_process.hpp"
#include "runtime/system.hpp"
#include "runtime/tuning_store.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;
constexpr auto kind = DiskCache::Kind::device_binary;

TEST(DiskCache, MissesWhateverByteIsDamaged) {
  const TestFolder folder;
  const DiskCache cache(folder / "new" / "deep", 1'000'000);
  const std::string value("a\0b", 3);
  ASSERT_TRUE(cache.store(kind, "key", value));
  EXPECT_EQ(cache.find(kind, "key"), value);
  const std::string entry = read_file(cache.file(kind, "key")).value();
  for (std::size_t index = 0; index < entry.size(); ++index) {
    std::string changed = entry;
    changed[index] ^= 1;
    for (const std::string& damaged : {changed, entry.substr(0, index)}) {
      std::ofstream(cache.file(kind, "key")) << damaged;
      EXPECT_EQ(cache.find(kind, "key"), std::nullopt) << index;
    }
  }
  std::ofstream(cache.file(kind, "kez")) << entry;
  EXPECT_EQ(cache.find(kind, "kez"), std::nullopt);
}

TEST(DiskCache, DropsWhatWasLongestUnused) {
  const TestFolder folder;
  const DiskCache cache(folder, 100'000);
  cache.store(kind, "favourite", "value");
  for (int index = 0; index < 60; ++index) {
    const std::string key = std::to_string(index);
    cache.store(kind, key, std::string(10'000, 'x'));
    fs::last_write_time(cache.file(kind, key), fs::file_time_type::clock::now() - std::chrono::seconds(100 - index));
    EXPECT_TRUE(cache.find(kind, "favourite"));
    EXPECT_LE(cache.contents().bytes, 100'000);
  }
  EXPECT_TRUE(cache.find(kind, "58"));
  EXPECT_FALSE(cache.find(kind, "0"));
}

TEST(DiskCache, ClearsOnlyItsOwnFiles) {
  const TestFolder folder;
  const DiskCache cache(folder, 100'000);
  cache.store(kind, "kernel", "1");
  cache.store(DiskCache::Kind::measurement, "choice", "2");
  std::ofstream(cache.folder() / "notes.txt") << "mine";
  EXPECT_EQ(cache.contents().kernels, 1);
  EXPECT_EQ(cache.contents().measurements, 1);
  cache.clear();
  EXPECT_EQ(cache.contents().bytes, 0);
  EXPECT_EQ(read_file(cache.folder() / "notes.txt"), "mine");
}

TEST(DiskCache, IsPrivateOrUnused) {
  const TestFolder folder;
  const DiskCache cache(folder, 100'000);
  cache.store(kind, "key", "value");
  EXPECT_EQ(fs::status(cache.folder()).permissions(), fs::perms::owner_all);
  fs::permissions(cache.folder(), fs::perms::all);
  EXPECT_FALSE(cache.find(kind, "key"));
  EXPECT_NE(cache.problem().find("you alone"), std::string::npos);
}

TEST(DiskCache, KeepsTheOldEntryWhenTheDiskIsFull) {
  const TestFolder folder;
  in_fresh_process(
      {{"SHOAL_CACHE", folder}},
      [] {
        remember("tile", "64");
        std::signal(SIGXFSZ, SIG_IGN);
        const rlimit little{4096, 4096};
        ::setrlimit(RLIMIT_FSIZE, &little);
        remember("tile", std::string(10'000, '1'));
        EXPECT_EQ(recall("tile"), "64");
        EXPECT_EQ(std::distance(fs::directory_iterator(disk_cache().folder()), {}), 1);
      },
      "set SHOAL_CACHE to a folder with room");
}

}  // namespace
}  // namespace shoal::runtime
