#pragma once

#include "schedule/builder.hpp"

/// The cost model. It has only to rank plans, so its figures are typical ones; the tuner measures.
namespace shoal::schedule {

/// A rough price of one operation, in additions.
double operation_cost(const ir::Node& node);
inline constexpr double division_cost = 8;

double clock_hertz(const Target& target);
double launch_seconds(const Target& target, std::int64_t tasks);
/// For `units` threads or multiprocessors to move `bytes`, of data that takes `footprint` bytes in all.
double memory_seconds(const Target& target, double bytes, double footprint, double units);
/// The price of an operation in float64, where one in float32 costs 1.
double double_cost(const Target& target);
/// Whether tiles take float32 quotients and roots by emit/gpu/division, which needs quick float64, and roots that have
/// been checked on the chip for every argument.
bool divides_without_branches(const Target& target, const Options& options);
/// Of two things that go on at once, but never quite without hindering each other.
double overlapped(double a, double b);

/// The bytes that memory moves in the time that an operation takes for one cell.
double bytes_worth(const Target& target, const ir::Node& node);

/// Of the launches and calls among `actions`.
double estimated_seconds(const Builder& builder, const Actions& actions);

}  // namespace shoal::schedule
