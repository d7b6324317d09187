#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <random>

#include "io/netcdf.hpp"
#include "io/output/checkpoint.hpp"
#include "io/output/fields_file.hpp"
#include "io/output/series_file.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

constexpr std::size_t nx = 300, ny = 200;

FieldsLayout layout() {
  return {{{"lon", "degrees_east", "longitude", 'X', std::vector<double>(nx)},
           {"lat", "degrees_north", "latitude", 'Y', std::vector<double>(ny)}},
          {{"elevation", "m", "surface", {"lat", "lon"}, true},
           {"u", "m s-1", "velocity", {"lat", "lon"}, true, true},
           {"peak", "m", "highest surface", {"lat", "lon"}},
           {"runup", "m", "run-up"}},
          {{"=1+1", 1, 2}, {"a,\"b\"", 3, 4}, {"</script>", 5, 6}}};
}

/// Record k is at time k, and all its values are k + 1.
void append_next(FieldsFile& file) {
  const std::vector<float> values(nx * ny, static_cast<float>(file.records() + 1));
  for (const char* name : {"elevation", "u"}) file.stage(name, values);
  file.commit(static_cast<double>(file.records()));
}

/// How many records the file has, having checked that each is whole.
std::size_t whole_records(const std::filesystem::path& path) {
  const Netcdf file(path);
  const std::vector<double> times = file.read(*file.find("time"));
  for (std::size_t k = 0; k < times.size(); ++k) {
    EXPECT_EQ(times[k], k);
    for (const char* name : {"elevation", "u"}) {
      const std::vector<double> values = file.read(*file.find(name), {k, 0, 0}, {1, ny, nx});
      EXPECT_EQ(std::ranges::count(values, k + 1), nx * ny) << name << " in record " << k;
    }
  }
  return times.size();
}

using Blobs = std::vector<std::pair<std::string, std::span<const std::byte>>>;

void write_blobs(const std::filesystem::path& file, const Blobs& blobs) {
  write_checkpoint(file, [&](const AddBlob& add) {
    for (const auto& [name, bytes] : blobs) add(name, bytes);
  });
}

class Output : public WithFolder {};

TEST_F(Output, FieldsCarryTheirMeaning) {
  FieldsFile fields = FieldsFile::create(path("f.nc"), layout());
  append_next(fields);
  fields.write("runup", std::vector{2.5});
  const Netcdf file(path("f.nc"));
  EXPECT_EQ(file.text(Netcdf::global, "Conventions"), "CF-1.8");
  EXPECT_EQ(file.text(file.find("time")->id, "units"), "seconds since 1970-01-01 00:00:00");
  EXPECT_EQ(file.text(file.find("lat")->id, "standard_name"), "latitude");
  EXPECT_THAT(file.read(*file.find("runup")), ElementsAre(2.5));
  EXPECT_THAT(file.read(*file.find("peak"), {ny - 1, nx - 2}, {1, 2}), Each(IsNan()));
  EXPECT_THAT(contents_of(path("f.nc")), testing::HasSubstr(std::string("=1+1\0\0\0\0\0a,\"b\"\0\0\0\0</script>", 27)));
  EXPECT_EQ(file.classic_size(1), std::filesystem::file_size(path("f.nc")));
}

TEST_F(Output, ResumingWritesEachRecordOnce) {
  const auto run = [&](const std::string& name, std::int64_t from, std::int64_t to) {
    FieldsFile fields = from ? FieldsFile::resume(path(name + ".nc"), layout(), from)
                             : FieldsFile::create(path(name + ".nc"), layout());
    SeriesFile series = from ? SeriesFile::resume(path(name + ".csv"), {"a\nb"}, false, from)
                             : SeriesFile::create(path(name + ".csv"), {"a\nb"}, false);
    while (fields.records() <= to) {
      series.append(std::vector{static_cast<double>(series.rows())}, std::vector{0.5});
      append_next(fields);
    }
  };
  run("unbroken", 0, 9);
  run("broken", 0, 7);
  OutputFile(path("broken.csv")).append("8,0.");
  run("broken", 5, 9);
  EXPECT_EQ(whole_records(path("broken.nc")), 10U);
  EXPECT_TRUE(contents_of(path("broken.nc")) == contents_of(path("unbroken.nc")));
  EXPECT_THAT(read_series_file(path("broken.csv")).times, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));

  EXPECT_REFUSAL(FieldsFile::resume(path("broken.nc"), layout(), 11), "has 10 records and the checkpoint counts 11");
  EXPECT_REFUSAL(SeriesFile::resume(path("broken.csv"), {"a\nb"}, false, 11),
                 "has 10 rows and the checkpoint counts 11");
  EXPECT_REFUSAL(SeriesFile::resume(path("broken.csv"), {"c"}, false, 1), "not those of this case");
  FieldsLayout moved = layout();
  moved.coordinates[1].values[3] = 1;
  EXPECT_REFUSAL(FieldsFile::resume(path("broken.nc"), moved, 1), "its \"lat\" is not that of this case");
  EXPECT_EQ(whole_records(path("broken.nc")), 10U);
}

TEST_F(Output, AnUnfinishedRecordDoesNotCount) {
  {
    FieldsFile fields = FieldsFile::create(path("f.nc"), layout());
    append_next(fields);
    fields.stage("u", std::vector<double>(nx * ny));
  }
  EXPECT_EQ(whole_records(path("f.nc")), 1U);
}

TEST_F(Output, AKillAtAnyMomentLeavesWholeFiles) {
  const auto checkpoint = [&](std::int64_t records) {
    write_blobs(path("c"), {{"records", bytes_of(records)}, {"state", bytes_of(std::vector<double>(nx * ny))}});
  };
  std::mt19937 random(1);
  for (int trial = 0; trial < 25; ++trial) {
    FieldsFile::create(path("f.nc"), layout());
    checkpoint(0);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      FieldsFile fields = FieldsFile::resume(path("f.nc"), layout(), 0);
      while (fields.records() < 50) {
        append_next(fields);
        if (fields.records() % 4 == 0) checkpoint(fields.records());
      }
      _exit(0);
    }
    usleep(random() % 40'000);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    EXPECT_GE(whole_records(path("f.nc")), Checkpoint::read(path("c")).value<std::uint64_t>("records"));
  }
}

TEST_F(Output, AFullDiskCostsNothingThatWasWritten) {
  FieldsFile fields = FieldsFile::create(path("f.nc"), layout());
  SeriesFile series = SeriesFile::create(path("g.csv"), {"a"}, false);
  append_next(fields);
  series.append(std::vector{0.0}, std::vector{1.0});
  write_blobs(path("c"), {{"time", bytes_of(4.0)}});
  {
    const FileSizeLimit limit(std::filesystem::file_size(path("f.nc")) + 1000);
    const std::vector<double> many(1 << 20);
    EXPECT_THROW(append_next(fields), WriteError);
    EXPECT_REFUSAL(series.append(many, many), "make room on the disk");
    EXPECT_REFUSAL(write_blobs(path("c"), {{"time", bytes_of(many)}}), "make room on the disk");
  }
  {
    const FileSizeLimit limit(1000);
    EXPECT_THROW(FieldsFile::create(path("f.nc"), layout()), WriteError);
  }
  EXPECT_EQ(whole_records(path("f.nc")), 1U);
  EXPECT_EQ(contents_of(path("g.csv")), "time,a\n0,1\n");
  EXPECT_EQ(Checkpoint::read(path("c")).value<double>("time"), 4);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path(".")), {}), 3);
}

TEST_F(Output, NamesInTheCsvStayText) {
  const std::vector<std::string> names = {"=1+1", "a,\"b\"", "</script>", "'x", " @y"};
  SeriesFile::create(path("g.csv"), names, false)
      .append(std::vector{3 * 0.1}, std::vector<double>{0.1F, NAN, -2, 1e-9, 0});
  EXPECT_EQ(contents_of(path("g.csv")), "time,'=1+1,\"a,\"\"b\"\"\",</script>,''x,' @y\n0.3,0.1,,-2,1e-09,0\n");
  EXPECT_EQ(read_series_file(path("g.csv")).names, names);
}

TEST_F(Output, CheckpointsOfVersionOneStayReadable) {
  const auto fixture = source_root / "tests/io/fixtures/version1.checkpoint";
  const Checkpoint checkpoint = Checkpoint::read(fixture);
  EXPECT_EQ(checkpoint.value<double>("time"), 4.5);
  EXPECT_EQ(checkpoint.text("case"), "model = \"shallow_water\"");
  EXPECT_THAT((checkpoint.value<std::array<float, 3>>("elevation")), ElementsAre(1, -2, 0.25));
  EXPECT_REFUSAL(checkpoint.text("u"), "lacks \"u\"");
  EXPECT_REFUSAL(checkpoint.value<float>("time"), "has 8 bytes where 4 are expected");

  write_blobs(path("c"), {{"time", bytes_of(4.5)},
                          {"case", bytes_of(checkpoint.text("case"))},
                          {"elevation", bytes_of(std::vector{1.F, -2.F, 0.25F})},
                          {"empty", {}}});
  EXPECT_EQ(contents_of(path("c")), contents_of(fixture));
}

TEST_F(Output, AnyDamageToACheckpointIsNoticed) {
  const std::string good = contents_of(source_root / "tests/io/fixtures/version1.checkpoint");
  for (std::size_t i = 0; i < good.size(); ++i) {
    std::string flipped = good;
    flipped[i] ^= 2;
    EXPECT_REFUSAL(Checkpoint::read(save("c", flipped)), i < 8    ? "not a checkpoint"
                                                         : i < 12 ? "reads version 1"
                                                                  : "damaged");
    EXPECT_REFUSAL(Checkpoint::read(save("c", good.substr(0, i))), "cut short");
  }
}

}  // namespace
}  // namespace shoal::io
