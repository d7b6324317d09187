// The CUDA kernels that a good programmer writes first: a thread for each cell, on dense arrays.
//
// `shoal bench` puts the constants nz, ny, nx, steps, block_width and block_height in front, and compiles with NVRTC.
// Its back end turns contraction off, so the products that nvcc would fuse are fused here by name.

struct Cell {
  int k, j, i;
  int at;  // In a dense array of all the cells.
  __device__ bool exists() const { return j < ny && i < nx; }
  __device__ bool is_inside(int width) const {
    return i >= width && i < nx - width && j >= width && j < ny - width && (nz == 1 || (k >= width && k < nz - width));
  }
};

__device__ Cell this_cell() {
  constexpr unsigned across = (nx + block_width - 1) / block_width, down = (ny + block_height - 1) / block_height;
  const int i = blockIdx.x % across * block_width + threadIdx.x % block_width;
  const int j = (nz == 1 ? blockIdx.x / across : blockIdx.x / across % down) * block_height + threadIdx.x / block_width;
  const int k = nz == 1 ? 0 : blockIdx.x / (across * down);
  return {k, j, i, (k * ny + j) * nx + i};
}

#define KERNEL extern "C" __global__ void
#define IN(type) const type* __restrict__
#define OUT(type) type* __restrict__

template <class T>
__device__ void difference(IN(T) f, OUT(T) d) {
  const Cell c = this_cell();
  if (c.exists()) d[c.at] = f[c.i + 1 < nx ? c.at + 1 : c.at + 1 - nx] - f[c.at];
}
KERNEL plain_dx3d(IN(double) f, OUT(double) d) { difference(f, d); }
KERNEL plain_dx3d_float(IN(float) f, OUT(float) d) { difference(f, d); }

KERNEL plain_scale(OUT(double) a) {
  const Cell c = this_cell();
  if (c.is_inside(1)) a[c.at] *= 0.999;
}

KERNEL plain_fused(IN(float) first, IN(float) second, OUT(float) f) {
  const Cell c = this_cell();
  if (!c.exists()) return;
  const float d = first[c.at], e = second[c.at];
  f[c.at] = fmaf(-e, e, fmaf(d, d, fmaf(-d, e, fmaf(d, e, d / e)))) + d / d - e / e;
}

KERNEL plain_dot_clear(IN(float), IN(float), OUT(float) total) { *total = 0; }

KERNEL plain_dot(IN(float) a, IN(float) b, OUT(float) total) {
  __shared__ float warp_sums[32];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < nx; i += gridDim.x * blockDim.x) sum = fmaf(a[i], b[i], sum);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < blockDim.x / 32; ++warp) sum += warp_sums[warp];
  atomicAdd(total, sum);
}

KERNEL plain_hdiff(IN(double) f, IN(double) k, OUT(double) out) {
  constexpr int pitch = nx + 4;
  const auto lap = [&](int p) { return fma(4.0, f[p], -(f[p - 1] + f[p + 1] + f[p - pitch] + f[p + pitch])); };
  const auto flux = [&](int from, int to) {
    const double unlimited = lap(to) - lap(from);
    return unlimited * (f[to] - f[from]) > 0 ? 0 : unlimited;
  };
  const Cell c = this_cell();
  if (!c.exists()) return;
  const int p = (c.k * pitch + c.j + 2) * pitch + c.i + 2;
  out[c.at] = fma(-k[c.at], flux(p, p + 1) - flux(p - 1, p) + flux(p, p + pitch) - flux(p - pitch, p), f[p]);
}

KERNEL plain_copy(IN(float4) from, OUT(float4) to) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < nx / 4) to[i] = from[i];
}

KERNEL plain_heat2d(IN(float) u, OUT(float) next) {
  const Cell c = this_cell();
  const int p = c.at;
  if (c.is_inside(1)) next[p] = fmaf(0.2f, u[p], 0.2f * (u[p - 1] + u[p + 1] + u[p - nx] + u[p + nx]));
}

KERNEL plain_heat3d(IN(float) u, OUT(float) next) {
  const Cell c = this_cell();
  const int p = c.at, plane = ny * nx;
  if (!c.is_inside(1)) return;
  next[p] = fmaf(0.4f, u[p], 0.1f * (u[p - 1] + u[p + 1] + u[p - nx] + u[p + nx] + u[p - plane] + u[p + plane]));
}

// One block holds the grid, and takes every step.
KERNEL plain_wave1d(float* eta, float* u) {
  constexpr float a = 30 / (100e3 / 999), b = 9.81 / (100e3 / 999);
  const int i = threadIdx.x;
  for (int step = 0; step < steps; ++step) {
    eta[i] = fmaf(-a, u[i + 1] - u[i], eta[i]);
    __syncthreads();
    u[i] = fmaf(-b, eta[i] - eta[max(i - 1, 0)], u[i]);
    __syncthreads();
  }
}

// A row of u is one longer than a row of eta.
__device__ float divergence(const float* u, const float* v, const Cell& c) {
  return u[c.at + c.j + 1] - u[c.at + c.j] + v[c.at + nx] - v[c.at];
}

KERNEL plain_wave2d_height(OUT(float) eta, IN(float) u, IN(float) v) {
  const Cell c = this_cell();
  if (c.exists()) eta[c.at] = fmaf(-0.2997f, divergence(u, v, c), eta[c.at]);
}

KERNEL plain_wave2d_flow(IN(float) eta, OUT(float) u, OUT(float) v) {
  const Cell c = this_cell();
  if (!c.exists()) return;
  const int p = c.at;
  // At a wall the difference is that of a cell with itself, so all the loads can be under way at once.
  const float here = eta[p], west = eta[c.i > 0 ? p - 1 : p], south = eta[c.j > 0 ? p - nx : p];
  const float old_u = u[p + c.j], old_v = v[p];
  u[p + c.j] = fmaf(-0.098f, here - west, old_u);
  v[p] = fmaf(-0.098f, here - south, old_v);
}

KERNEL plain_tsunami_height(OUT(float) eta, IN(float) u, IN(float) v, OUT(float) peak, IN(float) metric, IN(float),
                            IN(float)) {
  const Cell c = this_cell();
  if (!c.exists()) return;
  const float highest = peak[c.at], height = fmaf(metric[c.j], divergence(u, v, c), eta[c.at]);
  eta[c.at] = height;
  peak[c.at] = fmaxf(highest, height);
}

KERNEL plain_tsunami_flow(IN(float) eta, OUT(float) u, OUT(float) v, IN(float), IN(float), IN(float) depth_u,
                          IN(float) depth_v) {
  const Cell c = this_cell();
  if (!c.exists()) return;
  const int p = c.at, west = c.i > 0 ? p - 1 : p, south = c.j > 0 ? p - nx : p;
  const float new_u = fmaf(depth_u[west - c.j], eta[p] - eta[west], u[p + c.j]);
  const float new_v = fmaf(depth_v[south], eta[p] - eta[south], v[p]);
  u[p + c.j] = new_u;
  v[p] = new_v;
}

KERNEL plain_acoustic3d(IN(float) u, OUT(float) old, IN(float) m) {
  constexpr float weights[] = {3 * -205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  const Cell c = this_cell();
  if (!c.is_inside(4)) return;
  const int p = c.at, plane = ny * nx;
  float lap = weights[0] * u[p];
#pragma unroll
  for (int r = 1; r <= 4; ++r) {
    const float ring = u[p - r] + u[p + r] + u[p - r * nx] + u[p + r * nx] + u[p - r * plane] + u[p + r * plane];
    lap = fmaf(weights[r], ring, lap);
  }
  old[p] = fmaf(m[p], lap, fmaf(2.0f, u[p], -old[p]));
}
