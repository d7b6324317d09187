// Single passes over memory.

#include "workload.hpp"

namespace shoal::bench {
namespace {

enum class Form : std::uint8_t { shift, views, loop };

template <class T>
void periodic_difference(Workload& w, std::int64_t n, Form form) {
  w.cells = {n, n, n};
  w.bytes_per_cell = 2 * sizeof(T);
  const auto f = w.input<T>("f", w.cells, 1);
  const auto d = w.field<T>("d", w.cells);
  w.step = [=] {
    if (form == Form::shift) {
      d = shift(periodic(f), 2, +1) - f;
    } else if (form == Form::views) {
      d(all, all, upto(-1)) = f(all, all, from(1)) - f(all, all, upto(-1));
      d(all, all, -1) = f(all, all, 0) - f(all, all, -1);
    } else {
      const auto dx = [](const Expr& e, Index k, Index j, Index i) { return e(k, j, i + 1) - e(k, j, i); };
      for (auto [k, j, i] : parallel(n, n, n)) d(k, j, i) = dx(periodic(f), k, j, i);
    }
  };
}

template <Form form>
void dx3d(Workload& w) {
  periodic_difference<double>(w, w.pick(512, 512, 21), form);
}

void dx3d_128(Workload& w) { periodic_difference<float>(w, w.pick(128, 128, 19), Form::shift); }

void scale(Workload& w) {
  const std::int64_t n = w.pick(258, 258, 22);
  w.cells = {n, n, n};
  w.bytes_per_cell = 2 * sizeof(double);
  const auto a = w.random<double>("a", w.cells, 1);
  w.step = [=] { interior(a) *= 0.999; };
}

void fused(Workload& w) {
  const std::int64_t n = w.pick(4096, 4096, 75);
  w.cells = {n, n};
  w.bytes_per_cell = 3 * sizeof(float);
  const auto d = w.input<float>("D", w.cells, 1);
  const auto e = w.input<float>("E", w.cells, 2);
  const auto f = w.field<float>("F", w.cells);
  w.step = [=] { f = d * e + d / e - d * e + square(d) - square(e) + d / d - e / e; };
}

void dot(Workload& w) {
  w.cells = {w.pick(1 << 28, 1 << 26, 100'003)};
  w.bytes_per_cell = 2 * sizeof(float);
  const auto a = w.input<float>("a", w.cells, 1);
  const auto b = w.input<float>("b", w.cells, 2);
  const auto total = w.field<float>("total", {1});
  w.step = [=] { total = sum(a * b); };
}

void hdiff(Workload& w) {
  const std::int64_t levels = w.pick(80, 80, 3);
  const std::int64_t n = w.pick(1024, 512, 45);
  w.cells = {levels, n, n};
  w.bytes_per_cell = 3 * sizeof(double);
  const auto f = w.input<double>("f", {levels, n + 4, n + 4}, 1);
  const auto k = w.input<double>("k", w.cells, 2);
  const auto out = w.field<double>("out", w.cells);
  w.step = [=] {
    const Range in = range(1, -1), in2 = range(2, -2), low = upto(-2), high = from(2);
    const auto dx = [](const Expr& e) { return e(all, all, from(1)) - e(all, all, upto(-1)); };
    const auto dy = [](const Expr& e) { return e(all, from(1), all) - e(all, upto(-1), all); };
    const auto limited = [](const Expr& flux, const Expr& slope) { return where(flux * slope > 0, 0, flux); };

    const Expr lap = 4 * f(all, in, in) - (f(all, in, low) + f(all, in, high) + f(all, low, in) + f(all, high, in));
    const Expr fx = limited(dx(lap(all, in, all)), dx(f(all, in2, in)));
    const Expr fy = limited(dy(lap(all, all, in)), dy(f(all, in, in2)));
    out = f(all, in2, in2) - k * (dx(fx) + fy(all, from(1)) - fy(all, upto(-1)));
  };
}

void copy(Workload& w) {
  w.cells = {w.pick(1 << 28, 1 << 27, 1 << 16)};
  w.bytes_per_cell = 2 * sizeof(float);
  const auto a = w.input<float>("a", w.cells, 1);
  const auto b = w.field<float>("b", w.cells);
  w.step = [=] { b = a; };
}

}  // namespace

std::vector<Definition> sweep_workloads() {
  return {
      {"dx3d_128", "standard", "Periodic difference along the fastest axis, in cache", dx3d_128, "dx3d_float"},
      {"dx3d", "standard", "Periodic difference along the fastest axis, in double", dx3d<Form::shift>, "dx3d"},
      {"scale", "standard", "Scale the interior of an array in place", scale, "scale"},
      {"fused", "standard", "Thirteen operations on two arrays", fused, "fused"},
      {"dot", "standard", "Sum of a product", dot, "dot"},
      {"hdiff", "standard", "Flux-limited fourth-order diffusion: four stages", hdiff, "hdiff"},
      {"dx3d_shift", "forms", "dx3d as a whole-array operator", dx3d<Form::shift>, "dx3d"},
      {"dx3d_views", "forms", "dx3d as two statements on views", dx3d<Form::views>, "dx3d"},
      {"dx3d_loop", "forms", "dx3d as a local operator in a parallel loop", dx3d<Form::loop>, "dx3d"},
      {"copy", "machine", "Copy an array: the machine's limit for one pass", copy, "copy"},
  };
}

}  // namespace shoal::bench
