// What a raster says of its gaps, its sign, its units and its place, by GDAL and by the CF conventions.

#include <fmt/core.h>

#include "rasters.hpp"

namespace shoal::io {
namespace {

using testing::DoubleEq;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsNan;

const std::filesystem::path fixtures = source_root / "tests/io/fixtures";

const std::string wgs84 = R"(GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,298.257223563]],)"
                          R"(PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]])";

std::string projected(const std::string& name, const std::string& method, double meridian, const std::string& more) {
  return fmt::format(R"(PROJCS["{}",{},PROJECTION["{}"],PARAMETER["Central_Meridian",{}],{}])", name, wgs84, method,
                     meridian, more);
}

std::string utm(int zone, const std::string& name = "", const std::string& unit = R"("Meter",1)") {
  return projected(name.empty() ? fmt::format("zone {}", zone) : name, "Transverse_Mercator", 6 * zone - 183,
                   R"(PARAMETER["Scale_Factor",0.9996],UNIT[)" + unit + "]");
}

class Meanings : public WithFolder {
 protected:
  /// Two by two samples of -3, with a .prj.
  std::filesystem::path ascii(const std::string& name, double x, double y, double step, const std::string& prj) {
    save(name + ".prj", prj);
    return save(name + ".asc",
                fmt::format("ncols 2\nnrows 2\nxllcenter {}\nyllcenter {}\ncellsize {}\n-3 -3\n-3 -3\n", x, y, step));
  }

  TestNetcdf netcdf(nc_type type = NC_SHORT, double y = 0) {
    return {path("a.nc"), "z", type, {"y", {y}}, {"x", {0, 1, 2}}};
  }
  std::vector<double> values() { return open_raster(path("a.nc"))->read({0, 0, 3, 1}); }

  static Lattice placed(const std::filesystem::path& file) { return open_raster(file)->header().placed(); }
  static std::vector<double> on_itself(const std::filesystem::path& file) { return sample({file}, placed(file)); }
};

TEST_F(Meanings, NetcdfValuesOutsideTheValidRangeAreMissing) {
  netcdf().with("valid_range", NC_SHORT, {-11000, 9000}).write({-32000, -11000, 9001});
  EXPECT_THAT(values(), ElementsAre(IsNan(), -11000, IsNan()));
  netcdf(NC_FLOAT).with("valid_max", 0.1).write({-5, 0.1, 0.2});
  EXPECT_THAT(values(), ElementsAre(-5, 0.1F, IsNan()));
  netcdf().with("scale_factor", 0.5).with("valid_min", NC_SHORT, {-10}).write({-11, -10, 4});
  EXPECT_THAT(values(), ElementsAre(IsNan(), -5, 2));
  netcdf().with("scale_factor", 0.5).with("valid_min", -10).write({-21, -20, 4});
  EXPECT_THAT(values(), ElementsAre(IsNan(), -10, 2));
  netcdf(NC_BYTE).with("_Unsigned", "true").with("valid_range", NC_BYTE, {0, -2}).write({-1, -2, 4});
  EXPECT_THAT(values(), ElementsAre(IsNan(), 254, 4));
  netcdf().on("x").with("valid_max", 1).write({1, 2, 3});
  EXPECT_THAT(values(), ElementsAre(1, 2, 3));
}

TEST_F(Meanings, WhatWasNeverWrittenIsMissing) {
  for (const nc_type type : {NC_SHORT, NC_INT, NC_INT64, NC_UINT64, NC_FLOAT}) {
    netcdf(type).write({1, 2}, 1, 2);
    EXPECT_THAT(values(), ElementsAre(1, 2, IsNan())) << type;
  }
}

TEST_F(Meanings, AMarkThatIsNotDeclaredIsRefused) {
  netcdf().write({-5, -32768, -7});
  EXPECT_REFUSAL(on_itself(path("a.nc")), "the value -32768 within the grid");
}

TEST_F(Meanings, DepthsAreKnownByTheirStandardName) {
  for (const char* name : {"depth", "depth_below_geoid", "sea_floor_depth_below_mean_sea_level"}) {
    netcdf().with("standard_name", name).write({1, 2, 3});
    EXPECT_THAT(on_itself(path("a.nc")), ElementsAre(-1, -2, -3)) << name;
  }
  netcdf().with("long_name", "Bottom depth below MLLW").write({1, 2, 3});
  EXPECT_REFUSAL(on_itself(path("a.nc")), "may count up or down");
  netcdf().with("units", "m below sea level").write({1, 2, 3});
  EXPECT_REFUSAL(on_itself(path("a.nc")), "may count up or down");
}

TEST_F(Meanings, NetcdfAxesTakeTheirUnits) {
  netcdf(NC_SHORT, 2).on("x").with("units", "nautical_mile").on("y").with("units", "km").write({1, 2, 3});
  EXPECT_THAT(placed(path("a.nc")).x, FieldsAre(0, 1852, 3));
  EXPECT_THAT(placed(path("a.nc")).y.first, DoubleEq(2000));
  netcdf().on("x").with("units", "radians").on("y").with("units", "radians").write({1, 2, 3});
  EXPECT_THAT(placed(path("a.nc")).x.step, DoubleNear(57.29578, 1e-5));
  netcdf().on("x").with("units", "furlong").write({1, 2, 3});
  EXPECT_REFUSAL(values(), "\"x\" is in \"furlong\"");
}

TEST_F(Meanings, RotatedAndCurvilinearGridsAreRefused) {
  const auto in_degrees = [&] { return netcdf().on("x").with("units", "degrees").on("y").with("units", "degrees"); };
  in_degrees().on("x").with("standard_name", "grid_longitude").write({1, 2, 3});
  EXPECT_REFUSAL(on_itself(path("a.nc")), "rotated pole");
  in_degrees().on("pole").with("grid_mapping_name", "rotated_latitude_longitude").write({1, 2, 3});
  EXPECT_REFUSAL(on_itself(path("a.nc")), "rotated pole");
  in_degrees().on("lon", 2).write({1, 2, 3});
  EXPECT_REFUSAL(on_itself(path("a.nc")), "rotated pole");
  netcdf().on("lon", 2).write({1, 2, 3});
  EXPECT_REFUSAL(values(), "curvilinear");
}

// Each fixture has the row -5 -6 -7 -9999, where the last is its no-data value.
TEST_F(Meanings, PixelsThatAMaskOrAnAlphaBandHidesAreMissing) {
  SKIP_WITHOUT_GDAL();
  for (const char* name : {"masked.tif", "alpha.tif"}) {
    EXPECT_THAT(open_raster(fixtures / name)->read({0, 0, 4, 1}), ElementsAre(-5, IsNan(), -7, IsNan())) << name;
  }
  std::filesystem::copy_file(fixtures / "alpha.tif", path("a.tif"));
  save("a.tif.msk", "<VRTDataset rasterXSize=\"4\" rasterYSize=\"1\"><VRTRasterBand/></VRTDataset>");
  EXPECT_REFUSAL(open_raster(path("a.tif")), "no GeoTIFF");
}

TEST_F(Meanings, AVerticalAxisGivesSignAndUnit) {
  SKIP_WITHOUT_GDAL();
  const double foot = 1200.0 / 3937;
  const auto file = fixtures / "depth_in_feet.tif";
  EXPECT_THAT(sample({.file = file, .fill = 0}, placed(file)),
              ElementsAre(DoubleEq(5 * foot), DoubleEq(6 * foot), DoubleEq(7 * foot), 0));
  const std::string down = R"(,VERTCS["MLLW",VDATUM["MLLW"],PARAMETER["Vertical_Shift",0],PARAMETER["Direction",-1],)"
                           R"(UNIT["Foot_US",0.3048006096012192]])";
  EXPECT_THAT(on_itself(ascii("a", 0, 0, 1, utm(10) + down))[0], DoubleEq(3 * foot));
  netcdf().with("grid_mapping", "crs").on("crs").with("crs_wkt", utm(10) + down).write({1, 2, 3});
  EXPECT_THAT(on_itself(path("a.nc"))[0], DoubleEq(-foot));
}

TEST_F(Meanings, TheFilesBesideATextGridAreRead) {
  SKIP_WITHOUT_GDAL();
  EXPECT_THAT(placed(ascii("feet", 1000, 0, 10, utm(10, "", R"("Foot",0.3048)"))).x,
              FieldsAre(DoubleEq(304.8), DoubleEq(3.048), 2));
  EXPECT_THAT(placed(ascii("degrees", 4, 53, 0.5, wgs84)),
              FieldsAre(FieldsAre(4, 0.5, 2), FieldsAre(53, 0.5, 2), true, 0, 0, 0, 0));
  std::filesystem::copy_file(fixtures / "masked.tif", path("feet.tif"));
  EXPECT_THAT(placed(path("feet.tif")).x.step, DoubleEq(3.048));
  const std::string paris = R"(GEOGCS["NTF",DATUM["NTF",SPHEROID["Clarke",6378249.2,293.466021293627]],)"
                            R"(PRIMEM["Paris",2.33722917],UNIT["grad",0.0157079632679489]])";
  EXPECT_THAT(placed(ascii("grads", 10, 50, 1, paris)).x,
              FieldsAre(DoubleNear(11.33723, 1e-5), DoubleNear(0.9, 1e-9), 2));
  const auto old =
      ascii("old", 5e5, 4e6, 1, "Projection UTM\nZone 10\nDatum WGS84\nZunits FEET\nUnits METERS\nParameters\n");
  EXPECT_THAT(on_itself(old)[0], DoubleEq(-3 * 0.3048));
  EXPECT_REFUSAL(open_raster(ascii("bad", 0, 0, 1, "PROJCS[")), "bad.prj: it is no coordinate system");
  save("degrees.asc.aux.xml", R"(<PAMDataset><PAMRasterBand band="1"><UnitType>km</UnitType><Scale>0.5</Scale>)"
                              "</PAMRasterBand></PAMDataset>");
  EXPECT_EQ(on_itself(path("degrees.asc"))[0], -1500);
}

TEST_F(Meanings, AProjectionThatStretchesTheGroundIsRefused) {
  SKIP_WITHOUT_GDAL();
  const std::string web =
      projected("WGS_1984_Web_Mercator_Auxiliary_Sphere", "Mercator_Auxiliary_Sphere", 0,
                R"(PARAMETER["False_Easting",0],PARAMETER["False_Northing",0],)"
                R"(PARAMETER["Standard_Parallel_1",0],PARAMETER["Auxiliary_Sphere_Type",0],UNIT["Meter",1])");
  EXPECT_REFUSAL(on_itself(ascii("odd", 0, 0, 1, projected("odd", "Unheard_Of", 0, R"(UNIT["Meter",1])"))),
                 "can't place it");
  EXPECT_REFUSAL(on_itself(ascii("north", 0, 8399738, 100, web)), "a metre of the grid would be 0.5 m on the ground");
  EXPECT_EQ(on_itself(ascii("equator", 0, 0, 100, web))[0], -3);
  EXPECT_EQ(on_itself(ascii("utm", 3e5, 6e6, 100, utm(33)))[0], -3);
  TestNetcdf(path("a.nc"), "z", NC_SHORT, {"y", {8400, 8401}}, {"x", {0, 1}})
      .with("grid_mapping", "crs")
      .on("x")
      .with("standard_name", "projection_x_coordinate")
      .with("units", "km")
      .on("y")
      .with("standard_name", "projection_y_coordinate")
      .with("units", "km")
      .on("crs")
      .with("grid_mapping_name", "mercator")
      .with("standard_parallel", 0)
      .write({1, 2, 3, 4});
  EXPECT_REFUSAL(on_itself(path("a.nc")), "a metre of the grid would be 0.49");
}

TEST_F(Meanings, ASystemThatIsOnlySpelledOtherwiseMovesNothing) {
  SKIP_WITHOUT_GDAL();
  const RasterSource fine{ascii("fine", 0, 4e6, 10, utm(54))};
  const RasterHeader same =
      open_raster(ascii("same", 0, 4e6 / 0.3048, 100, utm(54, "other", R"("Foot",0.3048)")))->header();
  EXPECT_FALSE(system_to_warp(same, "same", false, open_raster(fine.file)->header().crs));
}

}  // namespace
}  // namespace shoal::io
