#include "report/report.hpp"

#include <fmt/core.h>
#include <fontconfig/fontconfig.h>
#include <png.h>

#include <cmath>
#include <cstdlib>
#include <random>

#include "io/output/fields_file.hpp"
#include "io/output/series_file.hpp"
#include "report/draw/colour_scale.hpp"
#include "support.hpp"

namespace shoal::report {
namespace {

using namespace io;
using testing::HasSubstr;
using testing::Not;

const std::vector<std::string> hostile_names = {"=1+1", "a,\"b\"", "</script><img src=x onerror=alert(1)>{{data}}"};

std::vector<double> counting(int count) {
  std::vector<double> values(count);
  for (int i = 0; i < count; ++i) values[i] = i + 0.5;
  return values;
}

class Reports : public WithFolder {
 protected:
  /// A run whose eastern quarter is land and whose waves grow northward. `ny` is 0 for one dimension.
  Report make_run(int nx, int ny, int records, int rows, float noise = 0) {
    FieldsLayout layout{{{"x", "m", "x", 'X', counting(nx)}}};
    if (ny > 0) layout.coordinates.push_back({"y", "m", "y", 'Y', counting(ny)});
    const auto plane = ny > 0 ? std::vector<std::string>{"y", "x"} : std::vector<std::string>{"x"};
    layout.variables = {{"elevation", "m", "surface", plane, true},
                        {"peak", "m", "highest surface", plane},
                        {"ground", "m", "ground", plane}};
    for (int k = 0; k < 3; ++k) layout.gauges.push_back({hostile_names[k], 1, ny * (0.2 + 0.3 * k)});
    std::minstd_rand random(1);
    const auto field = [&](float land, float sea) {
      std::vector<float> values;
      for (int j = 0; j < std::max(ny, 1); ++j) {
        const float level = sea * static_cast<float>(j + 1) / static_cast<float>(std::max(ny, 1));
        for (int i = 0; i < nx; ++i)
          values.push_back(4 * i >= 3 * nx ? land : level + noise * static_cast<float>(random() % 256));
      }
      return values;
    };
    FieldsFile fields = FieldsFile::create(path("fields.nc"), layout);
    fields.write("ground", field(1, -5));
    fields.write("peak", field(NAN, 2));
    for (int k = 0; k < records; ++k) {
      fields.stage("elevation", field(NAN, static_cast<float>(k)));
      fields.commit(1800.0 * k);
    }
    std::vector<double> levels(3 * static_cast<std::size_t>(rows));
    levels[3 * static_cast<std::size_t>(rows / 2)] = 0.625;
    SeriesFile::create(path("gauges.csv"), hostile_names, false).append(counting(rows), levels);
    return {.scene = {"A <b>title</b>", "", path("fields.nc"), "ground"},
            .layers = {{"peak", Scale::magnitude, true}, {"elevation", Scale::anomaly, true}},
            .series = path("gauges.csv"),
            .observations = {{"=1+1", parse_series("3 0.1\n1 0.2\n1 0.4\n2 0\n-50 9\n", {})}},
            .facts = {{"Grid", "small"}},
            .timings = {{"Stepping", 3}, {"Output", 1}},
            .case_text = "end = \"9 h\" # </pre> & more"};
  }

  /// What `script` returns in a browser that has loaded the report, or nothing without a browser.
  std::optional<std::string> in_browser(const Report& report, const std::string& script) {
    // NOLINTBEGIN(bugprone-command-processor): the test writes these commands itself.
    if (std::system("command -v chromium >/dev/null") != 0) return std::nullopt;
    write_report(path("report.html"), report);
    save("driven.html", contents_of(path("report.html")) + R"(<script>
      const all = (selector) => [...document.querySelectorAll(selector)];
      const texts = (selector) => all(selector).map((node) => node.textContent).join("|");
      const slide = (value) => { byId("slider").value = value; byId("slider").dispatchEvent(new Event("input")); };
      onload = async () => {
        const result = await (async () => {)" +
                            script + R"(})().catch(String);
        document.documentElement.textContent = encodeURIComponent(result).replaceAll("%20", " ");
      };</script>)");
    const std::string command = fmt::format(
        "cd '{}' && HOME=$PWD timeout 120 chromium --headless --no-sandbox --disable-gpu "
        "--disable-background-networking "
        "--no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1400,1000 --virtual-time-budget=5000 "
        "--dump-dom driven.html >dom 2>log",
        path("").string());
    EXPECT_EQ(std::system(command.c_str()), 0) << contents_of(path("log"));
    // NOLINTEND(bugprone-command-processor)
    std::string dom = contents_of(path("dom")).substr(0, 4000);
    for (std::size_t at = 0; (at = dom.find('%', at)) != std::string::npos; ++at) {
      dom.replace(at, 3, 1, static_cast<char>(std::strtol(dom.substr(at + 1, 2).c_str(), nullptr, 16)));
    }
    return dom;
  }
};

TEST_F(Reports, TheMapWorksInABrowser) {
  const auto seen = in_browser(make_run(80, 60, 4, 100), R"(
    const seen = [texts("h1"), texts(".plot h2 span"), texts(".gauge title"), texts("#case"), texts("#phases td"),
                  texts("#figure .label"), texts(".plot:first-child .label"), texts(".legend span"),
                  `images: ${all("img").length}, bars: ${all(".colour-bar").length}`,
                  `requests: ${performance.getEntriesByType("resource").length}`,
                  `observed at ${series.plots[0].curves[1].x}`];
    await new Promise((done) => setTimeout(done, 500));
    const box = all("#figure image")[0].getBoundingClientRect();
    all("#figure svg")[0].dispatchEvent(
        new PointerEvent("pointermove", { clientX: box.left + box.width / 2, clientY: box.top + 0.26 * box.height }));
    seen.push(`readout ${texts("#readout")}`);
    const frames = [0, 1, 3].map((frame) => (slide(frame), byId("frame").getAttribute("href")));
    seen.push(`frames: ${new Set(frames).size}, ${texts("#clock")}, ${texts("#tabs [aria-pressed=true]")}`);
    return seen.join("\n");)");
  if (!seen) GTEST_SKIP() << "chromium is not installed";
  const std::string names = hostile_names[0] + "|" + hostile_names[1] + "|" + hostile_names[2] + "\n";
  for (const std::string& expected : std::vector<std::string>{
           "A <b>title</b>\n" + names + names, "end = \"9 h\" # </pre> & more", "Stepping||3 s|75%",
           "x (m)|y (m)|Highest surface (m)", "Time (s)|Surface elevation (m)", "Shoal|Observed", "images: 0, bars: 1",
           "requests: 0", "observed at 0.0051,0.0152,0.0253\n", "readout 1.5 m at", "frames: 3, 1 h 30 min, Surface"}) {
    EXPECT_THAT(*seen, HasSubstr(expected));
  }
}

TEST_F(Reports, AClickZoomsIntoANest) {
  Report report = make_run(80, 60, 4, 100);
  report.nests = {{hostile_names[2], report.scene, {report.layers[1]}}};
  report.nests[0].scene.subtitle = "Finer cells";
  report.scene.nests = {{hostile_names[2], {20, 40}, {30, 45}}};
  const auto seen = in_browser(report, R"(
    const state = () => [texts("#grids [aria-pressed=true]"), texts("#tabs button"), texts("#cells"), texts("#clock")];
    const box = all(".nest rect")[0].getBBox(), map = all("#figure image")[0].getBBox();
    const seen = [[box.x / map.width, box.y / map.height, box.width / map.width].map((share) => share.toFixed(2))];
    slide(2);
    all(".nest")[0].dispatchEvent(new Event("click"));
    await new Promise((done) => setTimeout(done, 600));
    seen.push(state());
    all("#grids button")[0].click();
    return [...seen, state(), `images: ${all("img").length}`].join("\n");)");
  if (!seen) GTEST_SKIP() << "chromium is not installed";
  EXPECT_THAT(*seen, HasSubstr("0.25,0.25,0.25\n" + hostile_names[2] +
                               ",Surface,Finer cells,1 h\nWhole grid,Highest surface|Surface,,1 h\nimages: 0"));
}

TEST_F(Reports, AProfileWorksInABrowser) {
  const auto seen = in_browser(make_run(50, 0, 3, 10), R"(
    const frames = [0, 2].map((frame) => (slide(frame), byId("frame").getAttribute("d")));
    return `${new Set(frames).size} frames of ${frames[0].split("L").length} points, ${texts("#figure .label")}`;)");
  if (!seen) GTEST_SKIP() << "chromium is not installed";
  EXPECT_THAT(*seen, HasSubstr("2 frames of 38 points, x (m)|Surface (m)"));
}

TEST_F(Reports, LongNoisyRunsAreThinnedButKeepTheirPeaks) {
  write_report(path("report.html"), make_run(500, 400, 130, 100'000, 1000));
  const std::string page = contents_of(path("report.html"));
  EXPECT_LT(page.size(), 16U << 20);
  EXPECT_NE(page.find("\"text\":\"0.625 m\""), std::string::npos);
  EXPECT_NE(page.find(",0.931,"), std::string::npos) << "the one high sample should be near the top of its plot";
}

TEST_F(Reports, ARunThatStoppedAtOnceStillHasAReport) {
  const Report report = make_run(1, 1, 0, 1);
  write_report(path("report.html"), report);
  write_picture(path("p.png"), report.scene, report.layers[1]);
  EXPECT_THAT(contents_of(path("report.html")), testing::AllOf(HasSubstr("Highest surface"), Not(HasSubstr("<img"))));
  EXPECT_REFUSAL(write_picture(path("p.png"), report.scene, {"salt"}), "no map or profile called salt");
}

TEST_F(Reports, ThePictureHasNorthUpAndLandInPlace) {
  const Report report = make_run(80, 60, 1, 1);
  write_picture(path("p.png"), report.scene, report.layers[0]);
  png_image png{.version = PNG_IMAGE_VERSION};
  ASSERT_TRUE(png_image_begin_read_from_file(&png, path("p.png").c_str()));
  png.format = PNG_FORMAT_RGBA;
  Pixels<Colour> image(static_cast<int>(png.width), static_cast<int>(png.height));
  ASSERT_TRUE(png_image_finish_read(&png, nullptr, image.values.data(), 0, nullptr));
  const auto at = [&](int right, int down) { return image.at(image.width * right / 100, image.height * down / 100); };
  const Colour north = at(41, 13), south = at(41, 88), land = at(80, 51);
  EXPECT_GT(north.r + north.g, 400) << "high waves are bright";
  EXPECT_LT(south.r + south.g, 100) << "low waves are dark";
  EXPECT_NEAR(land.r, land.b, 25) << "land is grey";
  EXPECT_NEAR(land.r, 180, 30);
}

TEST_F(Reports, AGaugeNamedInJapaneseIsDrawnWhereTheSystemHasAFont) {
  const std::unique_ptr<FcPattern, void (*)(FcPattern*)> japanese(
      FcNameParse(reinterpret_cast<const FcChar8*>(":lang=ja")), FcPatternDestroy);
  const std::unique_ptr<FcFontSet, void (*)(FcFontSet*)> fonts(FcFontList(nullptr, japanese.get(), nullptr),
                                                               FcFontSetDestroy);
  if (fonts->nfont == 0) GTEST_SKIP() << "no Japanese font is installed";
  const auto picture_with = [&](const std::string& name) {
    std::filesystem::remove(path("fields.nc"));
    FieldsLayout layout{{{"x", "m", "x", 'X', counting(8)}}};
    layout.variables = {{"peak", "m", "highest surface", {"x"}}};
    layout.gauges = {{name, 2}};
    FieldsFile::create(path("fields.nc"), layout).write("peak", counting(8));
    write_picture(path("p.png"), {.fields = path("fields.nc")}, {"peak"});
    return contents_of(path("p.png"));
  };
  // The boxes that stand for missing characters are all alike.
  EXPECT_TRUE(picture_with("釜石") != picture_with("宮古"));
  EXPECT_TRUE(picture_with("\xFF\uFFFF\n") == picture_with("\uFFFD\uFFFD "));
}

TEST(ColourScales, ShowBothTheSourceAndTheFarWave) {
  Pixels<float> heights(1000, 1);
  for (int i = 0; i < 1000; ++i) heights.at(i, 0) = 6 / (1 + 0.3F * static_cast<float>(i));
  const ColourScale scale(Scale::magnitude, std::span(&heights, 1), "height", "m");
  Pixels<float> probes(5, 1);
  probes.values = {NAN, 0.05F, 0.1F, 1, 4};
  const std::vector<std::uint8_t> indices = scale.paint(probes).indices.values;
  EXPECT_EQ(indices[0], 0);
  for (int k = 1; k < 5; ++k) EXPECT_GT(indices[k], indices[k - 1] + 20);
  EXPECT_EQ(scale.describe(indices[3]), "1 m");
  for (int index = 9; index <= ColourScale::levels; ++index) {
    const auto brightness = [&](int k) {
      return 2 * scale.palette()[k].r + 7 * scale.palette()[k].g + scale.palette()[k].b;
    };
    EXPECT_GT(brightness(index), brightness(index - 8)) << index;
  }
}

}  // namespace
}  // namespace shoal::report
