// Time loops as their fields write them must take several steps to a pass, and give the interpreter's bits.

#include "common/workbench.hpp"

namespace shoal::test {
namespace {

constexpr std::int64_t steps = 24;

/// `n` is about the side of its grid.
struct RealLoop {
  const char* name;
  Step (*make)(Workbench& bench, std::int64_t n);
};

Step sources_at_an_array_of_positions(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), old = bench.array({n, n}), speed = bench.array({n, n}, 0.1, 0.2);
  const auto wavelets = bench.array({steps, 40});
  const auto rows = bench.positions({40}, n), columns = bench.positions({40}, n);
  return [=] {
    old(in, in) = 2 * u(in, in) - old(in, in) + speed(in, in) * (around(u) - 4 * u(in, in));
    old(rows, columns) += speed(rows, columns) * wavelets(step_index());
    swap(u, old);
  };
}

Step sources_between_cells(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), wavelet = bench.array({steps});
  const auto y = bench.array({12}, 0, n - 1.5), x = bench.array({12}, 0, n - 1.5);
  return [=] {
    diffuse(u);
    const Expr j = cast<int>(floor(y)), i = cast<int>(floor(x)), down = y - floor(y), right = x - floor(x);
    for (const int dj : {0, 1}) {
      for (const int di : {0, 1})
        scatter_add(u(j + dj, i + di), (dj ? down : 1 - down) * (di ? right : 1 - right) * wavelet(step_index()));
    }
  };
}

Step receivers_that_interpolate(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), trace = bench.array({steps, 50});
  const auto y = bench.array({50}, 0, n - 1.5), x = bench.array({50}, 0, n - 1.5);
  return [=] {
    diffuse(u);
    const Expr j = cast<int>(floor(y)), i = cast<int>(floor(x)), down = y - j, right = x - i;
    const auto between = [&](const Expr& row) { return (1 - right) * u(row, i) + right * u(row, i + 1); };
    trace(step_index()) = (1 - down) * between(j) + down * between(j + 1);
  };
}

Step receivers_with_tables_of_weights(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), trace = bench.array({30, steps}), weights = bench.array({30, 4});
  const auto rows = bench.positions({30, 4}, n), columns = bench.positions({30, 4}, n);
  return [=] {
    trace(all, step_index()) = sum(weights * u(rows, columns), 1);
    diffuse(u);
  };
}

Step points_in_parallel_loops(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), trace = bench.array({steps, 9}), wavelet = bench.array({steps});
  const auto sources = bench.positions({7, 2}, n), receivers = bench.positions({9, 2}, n - 1);
  return [=] {
    diffuse(u);
    for (const Index s : parallel(7)) scatter_add(u(sources(s, 0), sources(s, 1)), wavelet(step_index()));
    for (const Index r : parallel(9))
      trace(step_index(), r) = u(receivers(r, 0), receivers(r, 1)) + u(receivers(r, 0) + 1, receivers(r, 1));
  };
}

Step a_statement_for_each_point(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), trace = bench.array({steps, 4096}), wavelet = bench.array({steps});
  return [=] {
    Dice dice(1);
    diffuse(u);
    for (int source = 0; source < std::min<std::int64_t>(n, 1000); ++source)
      u(dice.between(0, n - 1), dice.between(0, n - 1)) += dice.real(0, 1) * wavelet(step_index());
    for (int receiver = 0; receiver < std::min<std::int64_t>(n, 4096); ++receiver)
      trace(step_index(), receiver) = u(dice.between(0, n - 1), dice.between(0, n - 1));
  };
}

Step a_line_of_receivers_and_an_inflow(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), surface = bench.array({steps, n}), inflow = bench.array({steps, n});
  return [=] {
    u(all, 0) = inflow(step_index());
    diffuse(u);
    surface(step_index()) = u(2, all);
  };
}

Step a_clock_in_an_array(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), shape = bench.array({n - 2, n - 2});
  const auto t = bench.array<double>({}), times = bench.array<double>({steps});
  const auto sine = bench.array<double>({}), cosine = bench.array<double>({});
  return [=] {
    t += 0.01;
    sine += 0.1 * cosine;
    cosine -= 0.1 * sine;
    u(in, in) = 0.25 * around(u) + cast<float>(t * (1 - t)) * shape;
    u(0, all) = sine;
    u(9, 11) += t;
    times(step_index()) = t;
  };
}

Step a_counter_in_an_array(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), wavelet = bench.array({steps}), trace = bench.array({steps});
  const auto count = bench.positions({}, 1);
  return [=] {
    diffuse(u);
    u(9, 11) += wavelet(count);
    trace(count) = u(12, 11);
    count += 1;
  };
}

Step snapshots(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), v = bench.array({n, n}), peak = bench.array({n, n});
  const auto frames = bench.array({steps / 8, n, n}), coarse = bench.array({steps / 12, n / 2, n / 2});
  return [=] {
    v(in, in) += 0.1 * around(u);
    every(12, [&] { coarse(floor_div(step_index(), 12)) = v(range(0, n, 2), range(0, n, 2)); });
    u(in, in) -= 0.1 * around(v);
    v *= 0.99;
    peak = max(peak, u);
    every(8, [&] { frames(floor_div(step_index(), 8)) = u; });
  };
}

Step a_tape(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), old = bench.array({n, n}), frames = bench.array({steps, n, n});
  return [=] {
    old(in, in) = 0.5 * around(u) - old(in, in);
    swap(u, old);
    frames(step_index()) = u;
  };
}

Step a_tape_of_the_interior(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), frames = bench.array({steps, n - 20, n - 20});
  return [=] {
    frames(step_index()) = interior(u, 10);
    diffuse(u);
  };
}

Step a_tape_read_backwards(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), image = bench.array({n, n}), frames = bench.array({steps, n, n});
  return [=] {
    diffuse(u);
    image += u * frames(steps - 1 - step_index());
  };
}

Step totals_at_each_step(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), mass = bench.array({steps}), range = bench.array({steps, 2});
  return [=] {
    diffuse(u);
    mass(step_index()) = sum(floor(1024 * u));
    range(step_index(), 0) = amin(u(in, in));
    range(step_index(), 1) = amax(u);
  };
}

/// A perfectly matched layer on all four sides of a staggered grid.
Step absorbing_strips(Workbench& bench, std::int64_t n) {
  constexpr std::int64_t width = 10;
  const auto p = bench.array({n, n}), vy = bench.array({n - 1, n}), vx = bench.array({n, n - 1});
  const auto decay_y = bench.array({width, 1}, 0, 0.5), decay_x = bench.array({width}, 0, 0.5);
  std::vector<View<float>> psi;
  for (int strip = 0; strip < 8; ++strip) psi.push_back(bench.array(strip % 4 < 2 ? Shape{width, n} : Shape{n, width}));
  return [=] {
    auto memory = psi.begin();
    const auto update = [&](const View<float>& field, const Expr& slope, int axis) {
      field -= 0.3 * slope;
      for (const Range side : {upto(width), from(-width)}) {
        const Range rows = axis == 0 ? side : all, columns = axis == 0 ? all : side;
        *memory = (axis == 0 ? decay_y : decay_x) * (*memory + slope(rows, columns));
        field(rows, columns) += 0.3 * *memory++;
      }
    };
    update(vy, p(from(1), all) - p(upto(-1), all), 0);
    update(vx, p(all, from(1)) - p(all, upto(-1)), 1);
    update(p(in, all), vy(from(1), all) - vy(upto(-1), all), 0);
    update(p(all, in), vx(all, from(1)) - vx(all, upto(-1)), 1);
  };
}

Step a_strip_in_a_periodic_channel(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), psi = bench.array({8, n});
  return [=] {
    psi = 0.5 * (psi + u(from(-8), all) - shift(periodic(u), 1, 1)(from(-8), all));
    u += 0.2 * laplacian(periodic(clamped(u), 1));
    u(from(-8), all) -= 0.1 * psi;
  };
}

/// Mur's boundary keeps the last step's values beside each edge.
Step saved_edges(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n}), top = bench.array({n}), right = bench.array({n});
  return [=] {
    diffuse(u);
    u(0, all) = top + 0.2 * (u(1, all) - u(0, all));
    u(all, -1) = right + 0.2 * (u(all, -2) - u(all, -1));
    top = u(1, all);
    right = u(all, -2);
  };
}

Step cahn_hilliard_with_ghost_cells(Workbench& bench, std::int64_t n) {
  const auto c = bench.array({n, n}), mu = bench.array({n, n});
  return [=] {
    const auto wrap_around = [](const View<float>& f) {
      f(0, all) = f(-2, all), f(-1, all) = f(1, all);
      f(all, 0) = f(all, -2), f(all, -1) = f(all, 1);
    };
    wrap_around(c);
    mu(in, in) = c(in, in) * (square(c(in, in)) + 1) - 0.5 * around(c);
    wrap_around(mu);
    c(in, in) += 0.01 * (around(mu) - 4 * mu(in, in));
  };
}

Step red_black(Workbench& bench, std::int64_t n) {
  const auto u = bench.array({n, n});
  return [=] {
    for (const auto& [j, i] : {std::pair(1, 1), std::pair(2, 2), std::pair(1, 2), std::pair(2, 1)}) {
      u(range(j, n - 1, 2), range(i, n - 1, 2)) =
          0.25 * (u(range(j - 1, n - 2, 2), range(i, n - 1, 2)) + u(range(j + 1, n, 2), range(i, n - 1, 2)) +
                  u(range(j, n - 1, 2), range(i - 1, n - 2, 2)) + u(range(j, n - 1, 2), range(i + 1, n, 2)));
    }
  };
}

Step components_on_the_last_axis(Workbench& bench, std::int64_t n) {
  const auto q = bench.array({n, n, 2}, 0, 1);
  return [=] {
    const Expr a = q(all, all, 0), b = q(all, all, 1);
    q(all, all, 0) += 0.16 * laplacian(periodic(a)) - 0.1 * a * b * b;
    q(all, all, 1) += 0.08 * laplacian(periodic(b)) + 0.1 * a * b * b;
  };
}

Step sweeps_in_a_for_loop(Workbench& bench, std::int64_t n) {
  const auto p = bench.array({n, n}), b = bench.array({n, n});
  return [=] {
    b -= amax(p) / 8;
    for (int sweep = 0; sweep < 20; ++sweep)
      p(in, in) += (0.2 - 0.1 / (1 + sweep)) * (around(p) - 4 * p(in, in) - b(in, in));
  };
}

#define REAL_LOOP(name) \
  RealLoop { #name, name }
const std::array real_loops{REAL_LOOP(sources_at_an_array_of_positions),
                            REAL_LOOP(sources_between_cells),
                            REAL_LOOP(receivers_that_interpolate),
                            REAL_LOOP(receivers_with_tables_of_weights),
                            REAL_LOOP(points_in_parallel_loops),
                            REAL_LOOP(a_statement_for_each_point),
                            REAL_LOOP(a_line_of_receivers_and_an_inflow),
                            REAL_LOOP(a_clock_in_an_array),
                            REAL_LOOP(a_counter_in_an_array),
                            REAL_LOOP(snapshots),
                            REAL_LOOP(a_tape),
                            REAL_LOOP(a_tape_of_the_interior),
                            REAL_LOOP(a_tape_read_backwards),
                            REAL_LOOP(totals_at_each_step),
                            REAL_LOOP(absorbing_strips),
                            REAL_LOOP(a_strip_in_a_periodic_channel),
                            REAL_LOOP(saved_edges),
                            REAL_LOOP(cahn_hilliard_with_ghost_cells),
                            REAL_LOOP(red_black),
                            REAL_LOOP(components_on_the_last_axis),
                            REAL_LOOP(sweeps_in_a_for_loop)};

TEST(LargeRealLoops, AreBlockedWithNothingForced) {
  for (const auto& [name, make] : real_loops) {
    Workbench bench;
    const Program program = compile(make(bench, 8192));
    for (const Target& target : {h100, server})
      EXPECT_TRUE(is_blocked(plan_for(target, program, steps))) << name << " on " << target.hardware;
  }
}

using RealLoops = OnEachDevice;

TEST_P(RealLoops, GiveTheInterpretersBitsInSmallTiles) {
  constexpr Options small_tiles{
      .schedule = Schedule::stream, .depth = 4, .tile_width = 32, .tile_height = 20, .tune = false};
  for (const auto& [name, make] : real_loops) {
    SCOPED_TRACE(name);
    Workbench expected("reference"), actual(device);
    compile(make(expected, 70)).run(steps);
    Program program = compile(make(actual, 70), small_tiles);
    program.run(steps - 7);
    program.run(7);
    EXPECT_TRUE(is_blocked(plan_of(program)));
    EXPECT_TRUE(have_same_arrays(expected, actual));
  }
}

SHOAL_TEST_ON(RealLoops, "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test
