"""Flow in a lid-driven cavity, with an inner loop for the pressure."""

import numpy


def pressure(p: numpy.ndarray, b: numpy.ndarray, dx: float) -> numpy.ndarray:
    for _ in range(10):
        old = p.copy()
        p[1:-1, 1:-1] = (old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1] - dx**2 * b[1:-1, 1:-1]) / 4
        p[:, -1], p[:, 0] = p[:, -2], p[:, 1]
        p[0, :], p[-1, :] = p[1, :], 0
    return p


def run(n: int, steps: int) -> list[numpy.ndarray]:
    x = numpy.linspace(0, 2, n)
    dx, nu = x[1] - x[0], 0.1
    dt = 0.1 * dx**2
    u, v, p, b = (numpy.zeros((n, n)) for _ in range(4))
    mid, east, west = numpy.s_[1:-1, 1:-1], numpy.s_[1:-1, 2:], numpy.s_[1:-1, :-2]
    north, south = numpy.s_[2:, 1:-1], numpy.s_[:-2, 1:-1]
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        b[mid] = (u[east] - u[west] + v[north] - v[south]) / (2 * dx * dt)
        p = pressure(p, b, dx)
        for new, old, slope in ((u, un, p[east] - p[west]), (v, vn, p[north] - p[south])):
            carried = un[mid] * (old[mid] - old[west]) + vn[mid] * (old[mid] - old[south])
            spread = old[east] + old[west] + old[north] + old[south] - 4 * old[mid]
            new[mid] = old[mid] - dt / dx * (carried + slope / 2) + nu * dt / dx**2 * spread
        u[-1, :] = 1
    return [u, v, p]
