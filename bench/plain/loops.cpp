// The loops that a good programmer writes first. `shoal bench` compiles them for the machine that it runs on, with
// -O3 -march=native -fopenmp -fno-trapping-math. Arrays are dense, and a time loop takes an even number of steps.

#include <omp.h>

namespace {

template <class T>
void difference(const T* __restrict f, T* __restrict d, long rows, long n) {
#pragma omp parallel for
  for (long row = 0; row < rows; ++row) {
    const long first = row * n, last = first + n - 1;
    for (long i = first; i < last; ++i) d[i] = f[i + 1] - f[i];
    d[last] = f[first] - f[last];
  }
}

void heat2d_step(const float* __restrict u, float* __restrict next, long n) {
#pragma omp parallel for
  for (long j = 1; j < n - 1; ++j) {
    for (long c = j * n + 1; c < (j + 1) * n - 1; ++c) {
      next[c] = 0.2f * u[c] + 0.2f * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n]);
    }
  }
}

void heat3d_step(const float* __restrict u, float* __restrict next, long n) {
  const long plane = n * n;
#pragma omp parallel for
  for (long k = 1; k < n - 1; ++k) {
    for (long j = 1; j < n - 1; ++j) {
      const long row = k * plane + j * n;
      for (long c = row + 1; c < row + n - 1; ++c) {
        next[c] = 0.4f * u[c] + 0.1f * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n] + u[c - plane] + u[c + plane]);
      }
    }
  }
}

[[gnu::noinline]] void wave1d_steps(float* __restrict eta, float* __restrict u, long steps) {
  constexpr int n = 1000;
  constexpr float a = 30 / (100e3 / (n - 1)), b = 9.81 / (100e3 / (n - 1));
  for (long step = 0; step < steps; ++step) {
    for (int i = 0; i < n; ++i) eta[i] -= a * (u[i + 1] - u[i]);
    for (int i = 1; i < n; ++i) u[i] -= b * (eta[i] - eta[i - 1]);
  }
}

// A row of u is one longer than a row of eta, so the face to the west of cell c in row j is u[c + j].
void wave2d_step(float* __restrict eta, float* __restrict u, float* __restrict v, long n) {
#pragma omp parallel for
  for (long j = 0; j < n; ++j) {
    for (long c = j * n; c < (j + 1) * n; ++c) eta[c] -= 0.2997f * (u[c + j + 1] - u[c + j] + v[c + n] - v[c]);
  }
#pragma omp parallel for
  for (long j = 0; j < n; ++j) {
    for (long c = j * n + 1; c < (j + 1) * n; ++c) u[c + j] -= 0.098f * (eta[c] - eta[c - 1]);
    if (j == 0) continue;
    for (long c = j * n; c < (j + 1) * n; ++c) v[c] -= 0.098f * (eta[c] - eta[c - n]);
  }
}

void tsunami_step(float* __restrict eta, float* __restrict u, float* __restrict v, float* __restrict peak,
                  const float* __restrict metric, const float* __restrict depth_u, const float* __restrict depth_v,
                  long n) {
#pragma omp parallel for
  for (long j = 0; j < n; ++j) {
#pragma omp simd
    for (long c = j * n; c < (j + 1) * n; ++c) {
      const float height = eta[c] + metric[j] * (u[c + j + 1] - u[c + j] + v[c + n] - v[c]), highest = peak[c];
      eta[c] = height;
      peak[c] = height > highest ? height : highest;
    }
  }
#pragma omp parallel for
  for (long j = 0; j < n; ++j) {
    for (long c = j * n + 1; c < (j + 1) * n; ++c) u[c + j] += depth_u[c - j - 1] * (eta[c] - eta[c - 1]);
    if (j == 0) continue;
    for (long c = j * n; c < (j + 1) * n; ++c) v[c] += depth_v[c - n] * (eta[c] - eta[c - n]);
  }
}

void acoustic3d_step(const float* __restrict u, float* __restrict old, const float* __restrict m, long n) {
  constexpr float weights[] = {3 * -205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  const long plane = n * n;
#pragma omp parallel for
  for (long k = 4; k < n - 4; ++k) {
    for (long j = 4; j < n - 4; ++j) {
      const long row = k * plane + j * n;
#pragma omp simd
      for (long c = row + 4; c < row + n - 4; ++c) {
        float lap = weights[0] * u[c];
        for (int r = 1; r <= 4; ++r) {
          lap += weights[r] * (u[c - r] + u[c + r] + u[c - r * n] + u[c + r * n] + u[c - r * plane] + u[c + r * plane]);
        }
        old[c] = 2 * u[c] - old[c] + m[c] * lap;
      }
    }
  }
}

inline double laplacian(const double* f, long c, long pitch) {
  return 4 * f[c] - (f[c - 1] + f[c + 1] + f[c - pitch] + f[c + pitch]);
}

inline double flux(const double* f, long from, long to, long pitch) {
  const double unlimited = laplacian(f, to, pitch) - laplacian(f, from, pitch);
  return unlimited * (f[to] - f[from]) > 0 ? 0 : unlimited;
}

void hdiff_sweep(const double* __restrict f, const double* __restrict k, double* __restrict out, long levels, long n) {
  const long pitch = n + 4;
#pragma omp parallel for
  for (long level = 0; level < levels; ++level) {
    for (long j = 0; j < n; ++j) {
#pragma omp simd
      for (long i = 0; i < n; ++i) {
        const long c = (level * pitch + j + 2) * pitch + i + 2, o = (level * n + j) * n + i;
        out[o] = f[c] - k[o] * (flux(f, c, c + 1, pitch) - flux(f, c - 1, c, pitch) + flux(f, c, c + pitch, pitch) -
                                flux(f, c - pitch, c, pitch));
      }
    }
  }
}

float* floats(void* array) { return static_cast<float*>(array); }
double* doubles(void* array) { return static_cast<double*>(array); }

}  // namespace

// Every routine takes the workload's arrays, its cells and its count of steps.
#define ROUTINE(name) extern "C" void plain_##name(void* const* a, long nz, long ny, long nx, long steps)

extern "C" void plain_set_threads(int count) { omp_set_num_threads(count); }

ROUTINE(dx3d) { difference(doubles(a[0]), doubles(a[1]), nz * ny, nx); }
ROUTINE(dx3d_float) { difference(floats(a[0]), floats(a[1]), nz * ny, nx); }
ROUTINE(hdiff) { hdiff_sweep(doubles(a[0]), doubles(a[1]), doubles(a[2]), nz, nx); }

ROUTINE(scale) {
  double* const values = doubles(a[0]);
#pragma omp parallel for
  for (long k = 1; k < nz - 1; ++k) {
    for (long j = 1; j < ny - 1; ++j) {
      for (long i = 1; i < nx - 1; ++i) values[(k * ny + j) * nx + i] *= 0.999;
    }
  }
}

ROUTINE(fused) {
  const float *d = floats(a[0]), *e = floats(a[1]);
  float* const f = floats(a[2]);
#pragma omp parallel for simd
  for (long c = 0; c < ny * nx; ++c) {
    f[c] = d[c] * e[c] + d[c] / e[c] - d[c] * e[c] + d[c] * d[c] - e[c] * e[c] + d[c] / d[c] - e[c] / e[c];
  }
}

// One running float is no faster, and loses too many digits to check another sum by.
ROUTINE(dot) {
  constexpr long block = 16384;
  const float *x = floats(a[0]), *y = floats(a[1]);
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (long start = 0; start < nx; start += block) {
    const long stop = start + block < nx ? start + block : nx;
    float part = 0;
#pragma omp simd reduction(+ : part)
    for (long c = start; c < stop; ++c) part += x[c] * y[c];
    total += part;
  }
  *floats(a[2]) = total;
}

ROUTINE(copy) {
  const float* from = floats(a[0]);
  float* const to = floats(a[1]);
#pragma omp parallel for simd
  for (long c = 0; c < nx; ++c) to[c] = from[c];
}

ROUTINE(heat2d) {
  for (long step = 0; step < steps; ++step) heat2d_step(floats(a[step % 2]), floats(a[1 - step % 2]), nx);
}

ROUTINE(heat3d) {
  for (long step = 0; step < steps; ++step) heat3d_step(floats(a[step % 2]), floats(a[1 - step % 2]), nx);
}

ROUTINE(wave1d) { wave1d_steps(floats(a[0]), floats(a[1]), steps); }

ROUTINE(wave2d) {
  for (long step = 0; step < steps; ++step) wave2d_step(floats(a[0]), floats(a[1]), floats(a[2]), nx);
}

ROUTINE(tsunami) {
  for (long step = 0; step < steps; ++step) {
    tsunami_step(floats(a[0]), floats(a[1]), floats(a[2]), floats(a[3]), floats(a[4]), floats(a[5]), floats(a[6]), nx);
  }
}

ROUTINE(acoustic3d) {
  for (long step = 0; step < steps; ++step) {
    acoustic3d_step(floats(a[step % 2]), floats(a[1 - step % 2]), floats(a[2]), nx);
  }
}
