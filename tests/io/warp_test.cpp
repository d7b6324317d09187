// Rasters in one coordinate system under cells in another.

#include <fmt/core.h>

#include <cmath>

#include "io/output/fields_file.hpp"
#include "io/output/geotiff.hpp"
#include "io/raster/dtopo.hpp"
#include "rasters.hpp"

namespace shoal::io {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

/// A plane in longitude and latitude, which linear interpolation and means both give back.
double ground(MapPoint place) { return 300 * (place.x - 139) - 200 * (place.y - 42); }

std::vector<MapPoint> points_of(const Lattice& cells) {
  std::vector<MapPoint> points;
  for (std::int64_t k = 0; k < cells.size(); ++k)
    points.push_back({cells.x.at(k % cells.x.count), cells.y.at(k / cells.x.count)});
  return points;
}

std::vector<double> ground_at(const Lattice& cells, const Crs& crs) {
  std::vector<double> heights;
  for (const MapPoint& place : to_wgs84(crs, points_of(cells))) heights.push_back(ground(place));
  return heights;
}

class Warp : public WithFolder {
 protected:
  void SetUp() override { SKIP_WITHOUT_GDAL(); }

  /// The ground, `raised`, as a GeoTIFF that comes by way of a fields file.
  RasterSource map(const std::string& name, const Lattice& samples, const Crs& crs, double raised = 0) {
    FieldsLayout layout{.coordinates = {{"y", samples.geographic ? "degrees_north" : "m", "y", 'Y'},
                                        {"x", samples.geographic ? "degrees_east" : "m", "x", 'X'}},
                        .variables = {{"z", "m", "z", {"y", "x"}, false, true}},
                        .crs = crs};
    for (std::int64_t j = 0; j < samples.y.count; ++j) layout.coordinates[0].values.push_back(samples.y.at(j));
    for (std::int64_t i = 0; i < samples.x.count; ++i) layout.coordinates[1].values.push_back(samples.x.at(i));
    std::vector<double> heights = ground_at(samples, crs);
    for (double& height : heights) height += raised;
    FieldsFile::create(path(name + ".nc"), layout).write("z", std::span<const double>(heights));
    write_geotiff(path(name + ".tif"), path(name + ".nc"), "z");
    return {path(name + ".tif")};
  }

  const Lattice utm{{360e3, 100, 120}, {4655e3, 100, 150}};
  const Lattice degrees{{139.33, 0.002, 40}, {42.06, 0.002, 37}, true};
  const Lattice wide{{139, 0.01, 80}, {41.7, 0.01, 80}, true};
};

TEST_F(Warp, PlacesAreThoseOfTheEpsg) {
  const MapPoint origin = to_wgs84(named_crs("EPSG:32654"), {{5e5, 0}})[0];
  EXPECT_NEAR(origin.x, 141, 1e-9);
  EXPECT_NEAR(origin.y, 0, 1e-9);
  EXPECT_REFUSAL(named_crs("coast.prj"), "no system that PROJ knows");
}

TEST_F(Warp, AProjectionGoesUnderASphere) {
  const RasterSource survey = map("survey", utm, named_crs("EPSG:32654"));
  EXPECT_THAT(sample(survey, degrees), Pointwise(DoubleNear(0.01), ground_at(degrees, wgs84())));
  EXPECT_EQ(sample({path("survey.nc")}, degrees), sample(survey, degrees));
  const Lattice coarse{{139.35, 0.02, 3}, {42.08, 0.02, 3}, true};
  EXPECT_THAT(sample(survey, coarse), Pointwise(DoubleNear(0.01), ground_at(coarse, wgs84())));
  EXPECT_REFUSAL(sample(survey, wide), "cells lie outside the raster");
}

TEST_F(Warp, APlaneTakesTheSystemOfItsFinestProjectedRaster) {
  const Crs zone = named_crs("32654");
  const Lattice small{{365e3, 50, 20}, {4660e3, 50, 20}};
  const std::vector sources = {map("fine", small, zone, 1000), map("sea", wide, wgs84())};
  Crs crs;
  std::vector<double> heights = sample_rasters(sources, utm, {}, crs);
  EXPECT_EQ(crs.name, zone.name);
  EXPECT_EQ(std::ranges::count_if(heights, [](double height) { return height > 500; }), 100);
  std::ranges::transform(heights, ground_at(utm, zone), heights.begin(), std::minus());
  for (const double error : heights) ASSERT_NEAR(std::remainder(error, 1000), 0, 0.1);
  EXPECT_REFUSAL(sample(sources[1], utm), "place the plane with grid.crs");
}

TEST_F(Warp, OtherZonesDatumsAndUnitsAreMoved) {
  const std::pair<const char*, Lattice> others[] = {
      {"EPSG:32653", {{840e3, 400, 100}, {4650e3, 400, 100}}},
      {"EPSG:4301", wide},
      {"EPSG:3857", {{15.49e6, 500, 100}, {5.155e6, 500, 100}}},
      {"+proj=tmerc +lon_0=139.4 +lat_0=42 +datum=WGS84 +units=us-ft", {{-2e4, 400, 100}, {0, 400, 100}}}};
  for (const auto& [name, samples] : others) {
    EXPECT_THAT(sample(map("other", samples, named_crs(name)), degrees),
                Pointwise(DoubleNear(0.01), ground_at(degrees, wgs84())))
        << name;
  }
}

TEST_F(Warp, ARankFindsTheSameBits) {
  const RasterSource survey = map("survey", utm, named_crs("EPSG:32654"));
  Lattice part = degrees;
  part.rows_south = 21;
  const std::vector<double> whole = sample(survey, degrees);
  EXPECT_EQ(sample(survey, part), std::vector(whole.begin() + 21 * degrees.x.count, whole.end()));
}

TEST_F(Warp, AnUpliftIsReprojected) {
  const Dtopo dtopo = read_dtopo(map("uplift", utm, named_crs("EPSG:32654")), degrees, wgs84());
  EXPECT_THAT(sample_dtopo(dtopo, 0, degrees), Pointwise(DoubleNear(0.01), ground_at(degrees, wgs84())));
}

TEST_F(Warp, AGeotiffLiesWhereAGisLooks) {
  const Lattice placed =
      open_raster(map("hilo", {{204.9, 0.01, 3}, {19.7, 0.01, 2}, true}, wgs84()).file)->header().placed();
  EXPECT_THAT(std::vector({placed.x.first, placed.y.first, placed.y.step}),
              Pointwise(DoubleNear(1e-9), {-155.1, 19.7, 0.01}));
  const GridMapping mapping = grid_mapping(named_crs("EPSG:32654"));
  EXPECT_EQ(mapping.name, "transverse_mercator");
  EXPECT_THAT(mapping.numbers.at("longitude_of_central_meridian"), ElementsAre(141));
}

TEST_F(Warp, ASurveyInBagIsRead) {
  SKIP_WITHOUT_DATA();
  const RasterHeader header = open_raster(outside_data / "surveys/sample-1.5.0.bag")->header();
  EXPECT_EQ(header.variable, "elevation");
  EXPECT_THAT(header.placed().x, testing::FieldsAre(687910, 10, 100));
  EXPECT_EQ(header.crs.kind, Crs::Kind::projected);
}

}  // namespace
}  // namespace shoal::io
