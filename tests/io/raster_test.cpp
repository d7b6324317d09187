#include "io/raster/raster.hpp"

#include <fmt/core.h>

#include <cmath>

#include "io/raster/dtopo.hpp"
#include "io/raster/text_grid.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsNan;

std::unique_ptr<Raster> parse(const std::string& text) { return parse_text_raster(text, {"r.asc"}, ""); }

const std::string header = "ncols 3\nnrows 2\nxllcorner 9\nyllcorner 19\ncellsize 2\nNODATA_value -9999\n";

TEST(TextRasters, ReadAlikeInEveryForm) {
  for (const std::string& text : std::vector<std::string>{
           header + "4 5.5 -9999\n1 2 3\n",
           "\xEF\xBB\xBFNCOLS 3\r\nNROWS 2\r\nXLLCENTER 10\r\nYLLCENTER 20\r\nDX 2\r\nDY 2\r\n\r\n4 5,5 -9999 "
           "1\r\n2 3",
           "3 mx\n2 my\n1D1 xlower\n20 ylower\n2 2 cellsize\n-3.4028235e38 "
           "nodata_value\n4\n5.5\n-3.40282346e+38\n1\n2\n3\n",
           "3 ncols\n2 nrows\n9 xllcorner\n19 yllcorner\n2 cellsize\nnan nodata_value\n4 5.5 nan\n1 2 3\n",
           "10 22 4\n12 22 5.5\n14 22 NaN\n10 20 1\n12 20 2\n14 20 3\n",
           "10 22 4\n12 22 5.5\n14 22 -9999\n10 20 1\n12 20 2\n14 20 3\n",
           "Survey of 2010\nz;y;x\n3;20;14\n1;20;10\n4;22;10\n2;20;12\n5,5;22;12\n",
       }) {
    SCOPED_TRACE(text);
    const auto raster = parse(text);
    EXPECT_THAT(raster->header().lattice, FieldsAre(FieldsAre(10, 2, 3), FieldsAre(20, 2, 2), false, 0, 0, 0, 0));
    EXPECT_THAT(raster->read({0, 0, 3, 2}), ElementsAre(1, 2, 3, 4, 5.5, IsNan()));
    EXPECT_THAT(raster->read({1, 1, 1, 1}), ElementsAre(5.5));
  }
}

TEST(TextRasters, XyzMayCrossTheDateLineAndRoundItsPositions) {
  const auto raster =
      parse("lon lat z\n179.667 0 1\n180 0 2\n-179.667 0 3\n179.667 0.333 4\n180 0.333 5\n-179.667 0.333 6\n");
  EXPECT_NEAR(raster->header().lattice.x.last(), 180.333, 1e-9);
  EXPECT_THAT(raster->read({0, 0, 3, 2}), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(TextRasters, ACoarseXyzGridInMetresHasNoDateLine) {
  const auto raster = parse("0 0 1\n118 0 2\n236 0 3\n354 0 4\n0 9 5\n118 9 6\n236 9 7\n354 9 8\n");
  EXPECT_THAT(raster->header().lattice.x, FieldsAre(0, 118, 4));
  EXPECT_THAT(raster->read({0, 0, 4, 2}), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
}

TEST(TextRasters, PositionsTakeTheirUnits) {
  const std::string rows = "60,0,1\n120,0,2\n60,60,3\n120,60,4\n";
  EXPECT_THAT(parse("lon (arcmin),lat (arcmin),z\n" + rows)->header().lattice.x, FieldsAre(1, 1, 2));
  EXPECT_THAT(parse("Lon (WGS84),Lat (WGS84),z\n" + rows)->header().lattice.x, FieldsAre(60, 60, 2));
  EXPECT_REFUSAL(parse("lon (°W),lat,z\n" + rows), "is in \"°W\"");
  EXPECT_THAT(parse("x (km),y (m),z\n" + rows)->header().placed(),
              FieldsAre(FieldsAre(6e4, 6e4, 2), FieldsAre(0, 60, 2), false, 0, 0, 0, 0));
  EXPECT_TRUE(parse("x (deg),y (deg),z\n" + rows)->header().lattice.geographic);
  EXPECT_REFUSAL(parse("x (chains),y (chains),z\n" + rows), "is in \"chains\"");
  EXPECT_THAT(parse_dtopo("t,x_km,y_km,dz\n0,1,0,1\n0,2,0,1\n0,1,1,1\n0,2,1,1\n", {"q"}).lattice.x,
              FieldsAre(1000, 1000, 2));
}

TEST(TextRasters, MistakesNameTheCause) {
  EXPECT_REFUSAL(parse(header + "1 2 3\n4 5"), "promises 6 values and there are 5");
  EXPECT_REFUSAL(parse(header + "1 2 3\n4 5 6\n7"), "line 9: there are more values");
  EXPECT_REFUSAL(parse(header + "1 2 3\n4 five 6"), "line 8: \"five\" is not a number");
  EXPECT_REFUSAL(parse(header + "1 2\n3 4\n5 6\n"), "swap ncols and nrows");
  EXPECT_REFUSAL(parse(header + "1,200 2 3\n4 5 6\n"), "decimals or thousands");
  EXPECT_REFUSAL(parse("ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\n5\n"), "lacks a number for cellsize");
  EXPECT_REFUSAL(parse("ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize -1\n5\n"), "must be positive");
  EXPECT_REFUSAL(parse("ncols 99999\nnrows 99999\nxllcorner 0\nyllcorner 0\ncellsize 1\n5\n"), "limit of 268435456");
  EXPECT_REFUSAL(parse("0 0 1\n1 0.3 2\n2.7 1 3\n"), "3 points are not a grid");
  EXPECT_REFUSAL(parse("0 0 1\n1 1 2\n2 2 3\n"), "not a grid");
  EXPECT_REFUSAL(parse("0 0 1\n1 0 2\n0 0 3\n"), "(0, 0) has two values");
}

class RasterFiles : public WithFolder {};

TEST_F(RasterFiles, WhatIsNoRasterIsNamed) {
  EXPECT_REFUSAL(open_raster(save("a.nc", "<!DOCTYPE html><html>")), "web page");
  EXPECT_REFUSAL(open_raster(save("b.asc", "\x1F\x8B\x08")), "compressed");
  EXPECT_REFUSAL(open_raster(save("c.vrt", "<VRTDataset></VRTDataset>")), "this is XML");
  EXPECT_REFUSAL(open_raster(save("d.tif", std::string("II*\0\1\2\3\4", 8))),
                 why_no_gdal().empty() ? "NetCDF" : "GDAL");
  EXPECT_REFUSAL(open_raster(save("e.nc", "\x89HDF\r\n")), "damaged or cut short");
  std::filesystem::resize_file(save("f.asc", header + std::string(5000, ' ')), std::uint64_t{3} << 30);
  EXPECT_REFUSAL(open_raster(path("f.asc")), "limit for a raster in text is 2048 MiB");
}

TEST(Dtopo, ListedAndKeyedFormsAgree) {
  for (const char* text : {"2 mx\n2 my\n2 mt\n0 xlower\n0 ylower\n1 t0\n1 dx\n1 dy\n5 dt\n0 0\n0 0\n3 4\n1 2\n",
                           "1 0 1 0\n1 1 1 0\n1 0 0 0\n1 1 0 0\n6 0 1 3\n6 1 1 4\n6 0 0 1\n6 1 0 2\n",
                           "t dz y x\n1 0 1 0\n1 0 1 1\n1 0 0 0\n1 0 0 1\n6 3 1 0\n6 4 1 1\n6 1 0 0\n6 2 0 1\n"}) {
    const Dtopo dtopo = parse_dtopo(text, {"d.tt"});
    EXPECT_THAT(dtopo.times, ElementsAre(1, 6));
    EXPECT_THAT(dtopo.frames, ElementsAre(ElementsAre(0, 0, 0, 0), ElementsAre(1, 2, 3, 4)));
    EXPECT_THAT(sample_dtopo(dtopo, 1, {{0.5, 1.5, 2}, {0.5, 1, 1}}), ElementsAre(2.5, 0));
  }
  EXPECT_REFUSAL(parse_dtopo("0 0 0 1\n0 1 0 1\n1 0 0 1\n", {"d.tt"}), "time 1 has 1 points where the grid has 2");
  EXPECT_REFUSAL(parse_dtopo("0 0 1\n1 0 1\n", {"d.tt"}), "no dtopo file");
}

TEST(Dtopo, PositionsMayBeRoundedToFewDecimals) {
  for (const double arcseconds : {30, 10, 7, 5, 4}) {
    const double step = arcseconds / 3600;
    std::string text;
    for (int k = 0; k < 40 * 30; ++k) {
      const int i = k % 40, j = 29 - k / 40;
      text += fmt::format("1 {:.3f} {:.3f} {}\n", -72.6684 + i * step, -35.8265 + j * step, (j * 40 + i) / 8.0);
    }
    const Dtopo dtopo = parse_dtopo(text, {"d.tt1"});
    const auto near = [](double value, double error) { return testing::DoubleNear(value, error); };
    EXPECT_THAT(dtopo.lattice.x, FieldsAre(near(-72.6684, 5e-4), near(step, step / 100), 40)) << arcseconds;
    EXPECT_THAT(dtopo.lattice.y, FieldsAre(near(-35.8265, 6e-4), near(step, step / 100), 30)) << arcseconds;
    EXPECT_TRUE(std::ranges::is_sorted(dtopo.frames.at(0))) << arcseconds;
  }
}

TEST(Dtopo, MarksAreRefused) {
  EXPECT_REFUSAL(parse_dtopo("0 0 0 1\n0 1 0 -9999\n", {"d.tt"}), "lacks 1 of its values");
}

class Uplifts : public WithFolder {};

TEST_F(Uplifts, MustLieOnTheGrid) {
  const auto file = save("d.tt", "t,lon,lat,dz\n0,0,0,1\n0,1,0,1\n");
  EXPECT_REFUSAL(read_dtopo({file}, {}, {}), "the grid is a plane");
  EXPECT_REFUSAL(read_dtopo({file}, {{50, 1, 2}, {0, 1, 2}, true}, wgs84()), "has no cell of the grid");
}

TEST_F(Uplifts, AnyRasterHappensAtOnce) {
  for (const char* text : {"ncols 2\nnrows 1\nxllcenter 0\nyllcenter 0\ncellsize 1\n150 -9999\n", "0 0 150\n1 0 0\n"}) {
    const Dtopo dtopo = read_dtopo({.file = save("up.txt", text), .units = "cm"}, {}, {});
    EXPECT_THAT(dtopo.times, ElementsAre(0));
    EXPECT_THAT(dtopo.frames, ElementsAre(ElementsAre(1.5, 0)));
  }
}

TEST(Dtopo, ChileAsGeoClawWroteIt) {
  SKIP_WITHOUT_DATA();
  const Dtopo dtopo =
      read_dtopo({outside_data / "chile2010/dtopo_usgs100227.tt3"}, {{-72, 1, 1}, {-35, 1, 1}, true}, wgs84());
  EXPECT_NEAR(dtopo.lattice.x.last(), -67, 1e-9);
  EXPECT_NEAR(std::ranges::max(dtopo.frames.at(0)), 5.2317, 1e-4);
  EXPECT_NEAR(std::ranges::min(dtopo.frames.at(0)), -2.4457, 1e-4);
}

struct Published {
  const char* file;
  std::int64_t nx, ny;
  double x0, y0, step, min, max, north_west;
  std::int64_t missing = 0;
  const char* variable = "";
};

void expect_as_published(const Published& known) {
  SCOPED_TRACE(known.file);
  const auto raster = open_raster(outside_data / known.file, known.variable);
  const auto near = [](double value) {
    return testing::NanSensitiveDoubleNear(value, std::isnan(value) ? 0 : 1e-6 * std::abs(value));
  };
  const auto at = [](double value) { return testing::DoubleNear(value, 1e-6); };
  EXPECT_THAT(raster->header().lattice.x, FieldsAre(at(known.x0), at(known.step), known.nx));
  EXPECT_THAT(raster->header().lattice.y, FieldsAre(at(known.y0), at(known.step), known.ny));
  const RasterSummary summary = summarize(*raster);
  EXPECT_THAT(summary.min.value(), near(known.min));
  EXPECT_THAT(summary.max.value(), near(known.max));
  EXPECT_THAT(summary.north_west.value_or(NAN), near(known.north_west));
  EXPECT_EQ(summary.missing, known.missing);
}

TEST(RealRasters, GiveTheirPublishedValues) {
  SKIP_WITHOUT_DATA();
  for (const Published& known : std::vector<Published>{
           {"grids/gebco_2022_n33.7802_s32.3273_w-119.5189_e-116.992.asc", 607, 348, -119.51875, 32.33125, 1.0 / 240,
            -3221, 1640, -1869},
           {"grids/hugo_site.asc", 76, 55, 5, 5, 10, 1660, 1711, NAN, 2028},
           {"grids/west_bijou_gully.asc", 43, 89, 559706.5, 4380221.5, 3, 1680.779, 1725.433, NAN, 2739},
           {"grids/DEM-kootenai_37x50_1x1.asc", 50, 37, 556440.5, 5394932.5, 1, 537.36, 543.81, 543.34},
           {"grids/ascii_arc_test.asc", 5, 4, -80.25, 26, 0.25, -1430, -1000, -1000},
           {"grids/pixel_per_line_comma.asc", 15, 12, 100025, 650025, 50, 0, 3450, 0},
           {"grids/nodata_nan.asc", 3, 2, 0.5, 0.5, 1, -1, 3, NAN, 1},
           {"grids/etopo1_10min.asc", 7, 4, -125, 48, 1.0 / 6, -294, 636, -89},
           {"grids/tut_bathy.nc", 73, 61, -66, 30, 1.0 / 12, -5475, -89, -4984},
           {"grids/HI_topo_04.nc", 181, 85, 195, 18, 1.0 / 12, -5.784, 2.804, -5.001},
           {"grids/Iceland.nc", 421, 121, -26, 63, 1.0 / 30, -1857, 1982, -747},
           {"grids/earth_relief_20m_holes.grd", 31, 31, 0, 0, 1.0 / 3, -4929.5, 1601, 187, 171},
           {"grids/static_earth_relief.nc", 8, 14, -54.5, -23.5, 1, 190, 981, 347.5},
           {"grids/sub.nc", 9, 9, 5, 50, 0.25, 9.62245, 12.67506, 12.65935, 0, "u"},
           {"chile2010/etopo10min120W60W60S0S.asc", 361, 361, -120, -60, 1.0 / 6, -7939, 5614, -4207},
           {"monai/Benchmark_2_Bathymetry.txt", 393, 244, 0, 0, 0.014, -0.125, 0.13535, 0.13535},
       }) {
    expect_as_published(known);
  }
  EXPECT_EQ(open_raster(outside_data / "grids/HI_topo_04.nc")->header().units, "km");
  EXPECT_REFUSAL(open_raster(outside_data / "grids/sub.nc"), "several grids, \"u\", \"v\"");
  EXPECT_REFUSAL(open_raster(outside_data / "grids/tut_ship_first2000.xyz"), "2000 points are not a grid");
}

TEST(RealRasters, GeoTiffThroughGdal) {
  SKIP_WITHOUT_DATA();
  SKIP_WITHOUT_GDAL();
  expect_as_published({"grids/elev.tif", 95, 90, 5.7458333, 49.4458333, 1.0 / 120, 141, 547, NAN, 3942});
  const auto raster = open_raster(outside_data / "grids/elev.tif");
  EXPECT_TRUE(raster->header().lattice.geographic);
  EXPECT_EQ(raster->read({40, 30, 2, 3}).back(), raster->read({0, 0, 95, 90})[32 * 95 + 41]);
  EXPECT_REFUSAL(open_raster(outside_data / "grids/elev.tif", "2"), "no band \"2\"");
}

}  // namespace
}  // namespace shoal::io
