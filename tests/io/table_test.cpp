#include <algorithm>

#include "io/table/records.hpp"
#include "support.hpp"

namespace shoal::io {
namespace {

using testing::_;
using testing::AllOf;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

std::vector<Site> sites(const std::string& text) { return parse_sites(text, {"g.csv"}, false); }
Series series(const std::string& text, const std::string& column = "") {
  return parse_series(text, {{"s.txt"}, column});
}

std::string utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST(Tables, GaugesReadAlikeHoweverTheyAreSaved) {
  const std::string clean = "name,x,y\nHilo Bay,1.5,-2\nb,3,4.25\n";
  for (const std::string& text : std::vector<std::string>{
           clean,
           "\xEF\xBB\xBF" + clean,
           utf16(clean),
           "name,x,y\r\nHilo Bay,1.5,-2\r\nb,3,4.25",
           "name,x,y\rHilo Bay,1.5,-2\rb,3,4.25\r",
           "sep=;\nname;x;y\nHilo Bay;1,5;-2\nb;3;4,25\n;;\n",
           "name\tx\tnote\ty\nHilo Bay\t1,5\t\t-2\nb\t3\t\t4,25\n",
           "name  x  y\nHilo Bay  1.5  -2\nb  3  4.25\n",
           "# name x y\n\"Hilo Bay\" 1.5 -2\n# moved in 2011\nb 3 4.25\n",
           "| name | x | y |\n|---|---|---|\n| Hilo Bay | 1.5 | -2 |\n| b | 3 | 4.25 |\n",
           "Gauges of 2010,,\nRows,2\n\nY (m) , X (m), Name ,\n −2, 1.5e0, Hilo\xC2\xA0"
           "Bay,\n\n+4.25, 3, b,\n",
           "\"name\",\"x\",\"y\"\n\"Hilo Bay\",\"1,5\",\"-2\"\n\"b\",\"3\",\"4,25\"\n",
           "name,x,y\n,cm,[mm]\nHilo Bay,150,-2000\nb,300,4250\n",
           "```csv\nStation,x_cm,y in mm\nHilo Bay,150,-2000\nb,300,4250\n```\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(sites(text), ElementsAre(FieldsAre("Hilo Bay", 1.5, -2), FieldsAre("b", 3, 4.25)));
  }
}

TEST(Tables, NamesStayAsWritten) {
  EXPECT_THAT(sites("name,x\n\"a,\"\"b\"\"\",1\n=1+1,2\nPier 1 2,3\n007,4\nConcepción,5\nx,6\n"),
              ElementsAre(FieldsAre("a,\"b\"", 1, 0), FieldsAre("=1+1", 2, 0), FieldsAre("Pier 1 2", 3, 0),
                          FieldsAre("007", 4, 0), FieldsAre("Concepción", 5, 0), FieldsAre("x", 6, 0)));
  EXPECT_THAT(sites("name x\nPier X 3\nb 4\n"), ElementsAre(FieldsAre("Pier X", 3, 0), FieldsAre("b", 4, 0)));
  EXPECT_THAT(sites("name,x\nPier 1 2 B,3\n"), ElementsAre(FieldsAre("Pier 1 2 B", 3, 0)));
}

TEST(Tables, TextIsUtf8UnlessAMarkOrTheKeySaysOtherwise) {
  const auto name = [](const std::string& bytes, const char* encoding) {
    return parse_sites(bytes, {"g.csv", encoding}, false).back().name;
  };
  const std::string shift_jis = "name,x\r\na,1\r\n\x8A\x98\x90\xCE,2\r\n", unmarked = utf16("name,x\nb,1\n").substr(2);
  EXPECT_THAT(refusal_of([&] { sites(shift_jis); }), AllOf(HasSubstr("g.csv, line 3"), HasSubstr("`encoding`")));
  EXPECT_EQ(name(shift_jis, "shift_jis"), "釜石");
  EXPECT_REFUSAL(sites("name,x\nConcepci\xF3n,5\n"), "line 2");
  EXPECT_EQ(name("name,x\nConcepci\xF3n,5\n", "windows-1252"), "Concepción");
  EXPECT_REFUSAL(sites("name,x\n\x1B$B3x@P\x1B(B,5\n"), "`encoding`");
  EXPECT_REFUSAL(sites(unmarked), "`encoding`");
  EXPECT_EQ(name(unmarked, "utf-16le"), "b");
  EXPECT_EQ(name("\xEF\xBB\xBFname,x\né,1\n", "shift_jis"), "é");
  EXPECT_REFUSAL(name(shift_jis, "klingon"), "iconv -l");
}

TEST(Tables, ANameThatStartsAsACommentIsNotDropped) {
  for (const char* text : {"name,x\n#1 pier,1000\nb,2\n", "name x\nb 2\n#1 pier 1000\n", "name;x\nb;2\n%a;1000\n"}) {
    EXPECT_REFUSAL(sites(text), "put it in quotes for a row") << text;
  }
  EXPECT_REFUSAL(sites("name,x\n#1,1000\n#2,2000\n"), "unless that is in quotes");
  EXPECT_THAT(sites("name,x\n\"#1 pier\",1000\n# old,5\n#moved, in 2011\n"),
              ElementsAre(FieldsAre("#1 pier", 1000, 0)));
  EXPECT_THAT(sites("x,name\n1000,#1 pier\n#5,old\n"), ElementsAre(FieldsAre("#1 pier", 1000, 0)));
}

TEST(Tables, AFaultSlipsWhileItsRateRisesAndFalls) {
  const std::string text = "x y depth strike dip rake slip length width t_rup t_ris t_fal\n0 0 9 0 9 9 1 9 9 2 4 12\n";
  EXPECT_EQ(parse_faults(text, {"f.txt"}, false).at(0).rise_time, 16);
}

TEST(Tables, MistakesNameTheirPlace) {
  EXPECT_REFUSAL(sites("name,x,y\na,abc,2\nb,3,4\n"), "g.csv, line 2, column \"x\": \"abc\" is not a number");
  EXPECT_REFUSAL(sites("x,name,y\n1,a,2\n#N/A,b,4\n"), "line 3, column \"x\": a number is needed");
  EXPECT_REFUSAL(sites("name,x,y\na,1,5,2\n"), "separate the columns with semicolons");
  EXPECT_REFUSAL(sites("name;x;y\na;1.200;2,5\n"), "one decimal mark");
  EXPECT_REFUSAL(sites("name\tx\ty\na\t1,200\t2\n"), "may mark decimals or thousands");
  EXPECT_REFUSAL(sites("name,x (furlongs),y\na,1,2\n"), "is in \"furlongs\"");
  EXPECT_REFUSAL(sites("name,x,x_km\na,1,2\n"), "both give the x");
  EXPECT_REFUSAL(sites("name,x\na,1\na,2\n"), "also the name on line 2");
  EXPECT_REFUSAL(sites("name,x\na,1\nb,2\nTotal,3\n"), "row of totals");
  EXPECT_REFUSAL(sites("name,x\na,1\n\"b,2\n"), "line 3: a quote is opened");
  EXPECT_REFUSAL(sites("name,lon,lat\na,1,2\n"), "the grid is a plane");
  EXPECT_REFUSAL(parse_sites("name,lat,lon\na,-120,30\n", {"g.csv"}, true), "are the columns swapped");
  EXPECT_REFUSAL(sites("name,x,y\n"), "no rows");
  EXPECT_REFUSAL(sites(" \n"), "empty");
  EXPECT_REFUSAL(sites("PK\3\4...."), "save the sheet as CSV");
  EXPECT_REFUSAL(sites(std::string("name,x\na\0,1\n", 12)), "line 2: it has a NUL");
}

TEST(Tables, FaultsTakeUnitsFromTheHeader) {
  const auto faults = parse_faults(
      "Lon Lat Depth(km) Strike Dip Rake Length_km Width_km Slip(cm) Rise_Time Reference\n"
      "-72.5 -35 35 16 14 104 450 100 1500 8 Top Centre\n",
      {"f.txt"}, true);
  EXPECT_THAT(faults,
              ElementsAre(FieldsAre(-72.5, -35, 35e3, 16, 14, 104, 15, 450e3, 100e3, 0, 8, "top center", 2, _, 40e9)));
  EXPECT_REFUSAL(parse_faults("lon,lat,depth\n1,2,3\n", {"f.csv"}, true), "needs a column \"strike\"");
}

TEST(Series, ReadAlikeHoweverTheyAreSaved) {
  for (const char* text :
       {"0 0.5\n60 1.5\n", "0,0.5\n60,1.5\n", "0 0,5\n60 1,5\n", "60 1\n0 0.5\n60 2\n30 NaN\n",
        "Time series of a buoy\n0\t\t5D-1\n60\t\t1.5\n", "time(min)     water surface(cm)\n0\t50\n1\t150\n",
        "# time in minutes, height in cm\n0 50\n1 150\n", "Zeit [min];Pegel [cm]\n0;50\n1;150\n",
        "Station,32412\nTime,UTC\neta,minutes\n0.5,0\n,0.5\n1.5,1\n", "time,32412\n0,0.5\n60,1.5\n",
        "minutes after the quake,level_cm_above_datum\n0,50\n1,150\n", "t（min）,h（cm）\n0,50\n1,150\n",
        "# gauge_id= 1\n# level, time, q[ 1 2 3], eta, aux[]\n1 0 9 0 0 0.5\n2 60 9 0 0 1.5\n"}) {
    SCOPED_TRACE(text);
    EXPECT_THAT(series(text), FieldsAre(ElementsAre(0, 60), ElementsAre(0.5, 1.5)));
  }
}

TEST(Series, AHeaderAboveSpacesKeepsItsUnitsOrIsRefused) {
  for (const char* text : {"Time (min) Water level (cm)\n0 50\n1 150\n", "time (min) n eta (cm)\n0 7 50\n1 7 150\n",
                           "time(min) n eta(cm)\n0 7\t50\n1 7\t150\n", "Zeit Pegel\nmin cm\n0 50\n1 150\n",
                           "time_min eta_cm\nmin cm\n0 50\n1 150\n", "t_min eta_cm\n# t eta\n0 50\n1 150\n"}) {
    EXPECT_THAT(series(text), FieldsAre(ElementsAre(0, 60), ElementsAre(0.5, 1.5))) << text;
  }
  EXPECT_REFUSAL(series("time water level in cm\n0 50\n1 150\n"), "can't be matched to the 2 columns");
}

TEST(Series, MarksForAGapAreNoLevels) {
  for (const std::string mark : {"9999", "-9999", "9999.000", "-999.9", "99.99", "-99999", "-32767", "9.96921e36"}) {
    EXPECT_THAT(series("0 0.5\n30 " + mark + "\n60 1.5\n"), FieldsAre(ElementsAre(0, 60), ElementsAre(0.5, 1.5)))
        << mark;
  }
  EXPECT_THAT(series("t,eta_mm\n0,500\n30,9999\n60,1500\n").values, ElementsAre(0.5, 1.5));
  EXPECT_THAT(series("0 5800\n30 9999\n60 5801\n").values, ElementsAre(5800, 5801));
  EXPECT_THAT(series("t,eta_mm\n0,0\n30,999\n60,750\n").values, ElementsAre(0, DoubleEq(0.999), 0.75));
  EXPECT_REFUSAL(series("t,eta_cm\n0,1\n30,-99\n60,2\n"), "line 3: -99 may be a level or mark a gap");
  EXPECT_REFUSAL(series("0 0.5\n30 -8888\n60 1.5\n"), "-8888 m on line 2");
  EXPECT_REFUSAL(series("0 9999\n30 9999\n"), "has no values");
}

TEST(Series, RowNumbersAndDatesAreNoTimes) {
  for (const char* header : {",Zeit,eta", "\"\",\"Zeit\",\"eta\"", "Unnamed: 0,Zeit,eta", "Zeile,Zeit,eta"}) {
    EXPECT_REFUSAL(series(header + std::string("\n0,0,0.5\n1,60,1.5\n")), "head the column of times with \"time\"")
        << header;
  }
  EXPECT_REFUSAL(series("1 0 0.5\n2 60 1.5\n", "3"), "seems to number the rows");
  EXPECT_REFUSAL(series("Pegel,Zeit\n0,0\n1,5\n-1,10\n0,15\n"), "seems not to be the time");
  EXPECT_REFUSAL(series(",eta\n0,0.5\n1,1.5\n"), "seems to number the rows");
  for (const char* text : {",time,eta\n0,0,0.5\n1,60,1.5\n", ",Zeit (min),eta\n0,0,0.5\n1,1,1.5\n",
                           "eta,Zeit\n0.5,0\n1.5,60\n", ",eta\n0,0.5\n60,1.5\n"}) {
    EXPECT_THAT(series(text), FieldsAre(ElementsAre(0, 60), ElementsAre(0.5, 1.5))) << text;
  }
  for (const char* text : {"1299822384 0\n1299822444 1\n", "40613.24 0\n40613.25 1\n", "2011.1901 0\n2011.1902 1\n",
                           "#YY MM DD hh mm ss T HEIGHT\n#yr mo dy hr mn s - m\n2011 3 11 5 45 0 1 5800.1\n"
                           "2011 3 11 5 46 0 2 5800.2\n"}) {
    EXPECT_REFUSAL(series(text), "seconds since the start") << text;
  }
}

TEST(Series, AGeoClawGaugeHasItsSurfaceWhereItsHeaderSays) {
  const auto gauge = [](const std::string& columns, const std::string& row) {
    return "# gauge_id= 1 location=( 1.0 2.0 ) num_var= 6\n# Stationary gauge\n# level, time, " + columns +
           "\n# file format ascii, time series follow in this file\n01 60 " + row + "\n";
  };
  const std::string five = gauge("q[  1  2  3  4  5], eta, aux[  1]", "9 8 7 6 5 0.5 -9");
  EXPECT_THAT(series(five), FieldsAre(ElementsAre(60), ElementsAre(0.5)));
  EXPECT_THAT(series(five, "eta").values, ElementsAre(0.5));
  EXPECT_THAT(series(five, "3").values, ElementsAre(9));
  EXPECT_THAT(parse_series(five, {.units = "km"}).values, ElementsAre(500));
  EXPECT_THAT(series(gauge("q[ 1], eta, aux[]", "9 0.5")).values, ElementsAre(0.5));
  EXPECT_REFUSAL(series(gauge("q[ 1 2 3 4], aux[]", "9 8 7 6")), "which of its 6 columns is eta");
}

TEST(Series, ColumnsAreChosenOrAskedFor) {
  const std::string text = "time(s),ch5(cm),ch7(cm)\n0,100,200\n";
  for (const char* column : {"ch7", "CH7", "ch7(cm)", "3"}) EXPECT_THAT(series(text, column).values, ElementsAre(2));
  EXPECT_THAT(parse_series(text, {.hint = "ch5"}).values, ElementsAre(1));
  EXPECT_THAT(parse_series(text, {.column = "ch5", .units = "mm"}).values, ElementsAre(DoubleEq(0.1)));
  EXPECT_THAT(series("time,quality,Water level (cm),remarks\n0,1,300,calm\n").values, ElementsAre(3));
  EXPECT_THAT(series("time,cm\n0,200\n").values, ElementsAre(2));
  EXPECT_REFUSAL(series("time,height,eta\n0,1,2\n"), "choose one with `column`");
  EXPECT_REFUSAL(series(text), "choose one with `column`");
  EXPECT_REFUSAL(series(text, "ch9"), "its columns are \"time(s)\", \"ch5(cm)\"");
  EXPECT_REFUSAL(series(text, "1"), "is the time");
  EXPECT_REFUSAL(series("time,eta\n2010-02-27 06:34,1\n"), "seconds since the start");
  EXPECT_REFUSAL(series("0 1x\n1 2\n2 3\n"), "line 1, column 2");
}

class TableFiles : public WithFolder {};

TEST_F(TableFiles, LimitsAreStated) {
  std::filesystem::resize_file(save("big.csv", "name,x\n"), 300 << 20);
  EXPECT_REFUSAL(read_sites({path("big.csv")}, false), "the limit for a table is 256 MiB");
  std::string wide;
  for (int i = 0; i < 2000; ++i) wide += "1,";
  EXPECT_REFUSAL(series(wide), "limit of 1000 columns");
  EXPECT_REFUSAL(series(std::string(100'000, '1')), "limit of 65536 characters");
  EXPECT_REFUSAL(series(std::string(600, '\n') + "0 1\n"), "first 500 lines");
  EXPECT_REFUSAL(read_sites({path("absent.csv")}, false), "no such file");
  EXPECT_REFUSAL(read_sites({path(".")}, false), "is a folder");
}

TEST(Series, PublishedRecords) {
  SKIP_WITHOUT_DATA();
  const auto peak = [](const Series& record, double from, double to) {
    const auto at = [&](double t) {
      return record.values.begin() + (std::ranges::lower_bound(record.times, t) - record.times.begin());
    };
    const auto top = std::max_element(at(from), at(to));
    return std::pair(record.times[top - record.values.begin()], *top);
  };
  const auto near = [](double time, double height) {
    return testing::Pair(testing::DoubleNear(time, 1e-3 * time), testing::DoubleNear(height, 0.01 * height));
  };
  const Series buoy = read_series({{outside_data / "chile2010/32412_notide.txt"}});
  EXPECT_EQ(buoy.times.size(), 1322U - 37);
  EXPECT_THAT(peak(buoy, 5000, 14000), near(11760, 0.235));
  EXPECT_THAT(peak(read_series({{outside_data / "chile2010/geoclaw_gauge32412.txt"}}), 0, 14000), near(11992, 0.192));
  EXPECT_THAT(peak(read_series({{outside_data / "monai/Benchmark_2_input.txt"}}), 0, 22), near(12.25, 0.01619));
  EXPECT_THAT(peak(read_series({{outside_data / "monai/output_ch5-7-9.csv"}, "ch9"}), 0, 25), near(16.85, 0.04535));
  EXPECT_THAT(
      read_faults({outside_data / "chile2010/fault.csv"}, true),
      ElementsAre(FieldsAre(-72.668, -35.826, 35e3, 16, 14, 104, 15, 450e3, 100e3, 0, 0, "top center", 2, _, 40e9)));
  EXPECT_THAT(read_sites({outside_data / "chile2010/gauges.csv"}, true),
              ElementsAre(FieldsAre("32412", -86.392, -17.975)));
}

}  // namespace
}  // namespace shoal::io
