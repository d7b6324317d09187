#include "io/units.hpp"

#include <numbers>
#include <string>

#include "io/text.hpp"

namespace shoal::io {
namespace {

struct Unit {
  Measure measure;
  double factor;
  std::string_view spellings;  ///< In lower case, each between bars.
};

constexpr Unit units[] = {
    {Measure::length, 1, "|m|meter|meters|metre|metres|"},
    {Measure::length, 1e3, "|km|kilometer|kilometers|kilometre|kilometres|"},
    {Measure::length, 0.1, "|dm|decimeter|decimeters|decimetre|decimetres|"},
    {Measure::length, 0.0254, "|in|inch|inches|"},
    {Measure::length, 1e-2, "|cm|centimeter|centimeters|centimetre|centimetres|"},
    {Measure::length, 1e-3, "|mm|millimeter|millimeters|millimetre|millimetres|"},
    {Measure::length, 0.3048, "|ft|foot|feet|international foot|international_foot|international_feet|"},
    {Measure::length, 1200.0 / 3937,
     "|us survey foot|us survey feet|us_survey_foot|us_survey_feet|ftus|foot_us|us-ft|"},
    {Measure::length, 1852, "|nmi|nmile|nmiles|nautical_mile|nautical_miles|nautical mile|nautical miles|"},
    {Measure::length, 1.8288, "|fathom|fathoms|"},
    {Measure::time, 1, "|s|sec|secs|second|seconds|"},
    {Measure::time, 1e-3, "|ms|millisecond|milliseconds|"},
    {Measure::time, 60, "|min|mins|minute|minutes|"},
    {Measure::time, 3600, "|h|hr|hrs|hour|hours|"},
    {Measure::time, 86400, "|d|day|days|"},
    {Measure::angle, 1, "|deg|degree|degrees|°|°e|°n|dd|dege|degn|deg e|deg n|decimal degrees|"},
    {Measure::angle, 1, "|degrees_east|degrees_north|degree_east|degree_north|degrees_e|degrees_n|degree_e|degree_n|"},
    {Measure::angle, 1, "|degrees east|degrees north|degree east|degree north|degrees e|degrees n|deg_e|deg_n|"},
    {Measure::angle, 1, "|degreese|degreesn|degreee|degreen|"},
    {Measure::angle, 1.0 / 60, "|arcmin|arcminute|arcminutes|"},
    {Measure::angle, 1.0 / 3600, "|arcsec|arcsecond|arcseconds|"},
    {Measure::angle, 180 / std::numbers::pi, "|rad|radian|radians|"},
    {Measure::speed, 1, "|m/s|m s-1|m s**-1|m s^-1|m.s-1|m/sec|meter/second|meters/second|metres/second|"},
    {Measure::speed, 1e-2, "|cm/s|cm s-1|cm s**-1|cm s^-1|cm/sec|"},
    {Measure::speed, 1 / 3.6, "|km/h|km h-1|"},
    {Measure::speed, 1852.0 / 3600, "|kn|kt|knot|knots|"},
    {Measure::speed, 1e-3, "|mm/s|mm s-1|kg m-2 s-1|"},
    {Measure::speed, 1e-3 / 60, "|mm/min|mm min-1|"},
    {Measure::speed, 1e-3 / 3600, "|mm/h|mm/hr|mm/hour|mm h-1|mm hr-1|"},
    {Measure::speed, 1e-2 / 3600, "|cm/h|cm/hr|cm h-1|"},
    {Measure::speed, 0.0254 / 3600, "|in/h|in/hr|inch/h|inches/hour|in h-1|"},
    {Measure::speed, 1e-3 / 86400, "|mm/d|mm/day|mm d-1|mm day-1|"},
    {Measure::discharge, 1, "|m3/s|m³/s|m^3/s|m3 s-1|m3s-1|m**3/s|m3/sec|m3s|cms|cumecs|"},
    {Measure::discharge, 1e-3, "|l/s|l s-1|"},
    {Measure::discharge, 0.3048 * 0.3048 * 0.3048, "|cfs|ft3/s|ft³/s|ft^3/s|ft3 s-1|cusecs|"},
};

}  // namespace

std::optional<double> unit_factor(std::string_view unit, Measure measure) {
  const std::string spelling = lower_case(unit);
  for (const Unit& known : units) {
    if (known.measure == measure && is_among(spelling, known.spellings)) return known.factor;
  }
  return std::nullopt;
}

std::string_view unit_examples(Measure measure) {
  switch (measure) {
    case Measure::length: return "m, km, cm, mm, ft or fathoms";
    case Measure::time: return "s, min, h or days";
    case Measure::angle: return "deg, arcmin, arcsec or rad";
    case Measure::speed: return "m/s, cm/s, km/h, knots, mm/h or mm/day";
    case Measure::discharge: return "m3/s, l/s or cfs";
    case Measure::none: break;
  }
  return "no unit";
}

}  // namespace shoal::io
