"""Two-dimensional turbulence, by transforms."""

import numpy as np
from numpy.fft import irfft2, rfft2


def run(n: int, steps: int) -> list[np.ndarray]:
    kx, ky = np.meshgrid(np.fft.rfftfreq(n, 1 / n), np.fft.fftfreq(n, 1 / n))
    k2 = kx**2 + ky**2
    inverse = np.divide(1, k2, out=np.zeros_like(k2), where=k2 > 0)
    kept, dt = k2 < (n / 3) ** 2, 0.01
    spin = rfft2(np.random.default_rng(0).normal(size=(n, n))) * kept
    for _ in range(steps):
        u, v = irfft2(1j * ky * inverse * spin), irfft2(-1j * kx * inverse * spin)
        carried = rfft2(u * irfft2(1j * kx * spin) + v * irfft2(1j * ky * spin))
        spin = (spin - dt * kept * carried) / (1 + 1e-3 * dt * k2)
    return [irfft2(spin)]
