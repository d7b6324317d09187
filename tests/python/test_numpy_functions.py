"""Each line is run by NumPy and by shoal.numpy, which must give the same result, effect or error."""

import copy
import pickle
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy
import pytest
import shoal.numpy
from numpy_judge import assert_same, is_ours
from shoal import _queue
from shoal.numpy._kinds import Complex


def arrays(np: ModuleType) -> dict[str, Any]:
    random = numpy.random.default_rng(1)
    a, b = random.normal(size=(2, 6, 40))
    made = {
        "a": a,
        "b": b,
        "f": a.astype("f4"),
        "c": random.normal(size=(9, 12, 16)),
        "v": random.normal(size=40),
        "w": random.normal(size=9),
        "long": random.normal(size=1100),
        "i": random.integers(-9, 9, (6, 40)),
        "k": random.integers(-6, 6, 7),
        "m": a > 0.3,
        "u8": random.integers(0, 256, (6, 40), "u1"),
        "i16": random.integers(-30000, 30000, (6, 40), "i2"),
        "z": a + 1j * b,
        "z8": (b - 1j * a).astype("c8"),
        "odd": numpy.array([0.0, -0.0, 0.5, -1.5, 2.5, 8, 1000, 1e-310, 1e300, numpy.inf, -numpy.inf, numpy.nan]),
    }
    return {name: np.array(x) for name, x in made.items()}


def lines(text: str) -> list[str]:
    return [each.strip() for line in text.strip().splitlines() for each in line.split(" ¦ ")]


# These are queued, and have NumPy's bits.
EXACT = lines("""
    a * 2 + f ¦ f * 0.1 ¦ f * np.float64(0.1) ¦ np.float32(3) / f ¦ i / 3 ¦ i // 4 ¦ i % -4 ¦ i**2 ¦ a**2 ¦ m * 0.5
    a + [1.0] * 40 ¦ a * numpy.arange(40) ¦ numpy.arange(40) - a ¦ ~m | (a < b) ¦ i << 2 ¦ i >> 1 ¦ numpy.sqrt(abs(a))
    np.add(a, b, out=a) ¦ np.multiply(a, 2, a) ¦ np.add(a, b, out=f) ¦ np.subtract(a, b, out=a, where=m)
    np.sign(odd) ¦ np.rint(odd) ¦ np.trunc(odd) ¦ np.copysign(2.0, odd[:-1]) ¦ np.fmax(odd, 1) ¦ np.heaviside(odd, 0.5)
    np.fabs(odd) ¦ np.deg2rad(a) ¦ np.nan_to_num(odd) ¦ np.round(a, 2) ¦ np.isclose(a, b, atol=0.5) ¦ np.add.outer(v, w)
    np.where(m, a, 0) ¦ np.where(i, f, 1.5) ¦ np.where(m, 1, 0) ¦ np.select([m, a < 0], [a, b], 7) ¦ np.clip(a, -1, b)
    a.clip(min=0) ¦ np.clip(i, -2.5, 3) ¦ np.clip(a, 0, 1, out=a) ¦ np.maximum.reduce([a, b, a * b])
    u8 + u8 ¦ u8 * 3 ¦ -u8 ¦ ~u8 ¦ u8 // 7 ¦ u8 > 100 ¦ u8 + i16 ¦ i16 * i16 ¦ abs(i16) ¦ u8 / 2 ¦ (u8 + u8) >> 1
    u8 += 200 ¦ u8[1:, ::2] = u8[:-1, 1::2] ¦ u8[m] = 3 ¦ i16.astype("i1") ¦ m.astype("u1") ¦ i16.sum(0) ¦ u8.max(1)
    np.roll(u8, 1, 0) ¦ np.where(m, u8, 0) ¦ np.pad(u8, 1) ¦ u8[[1, 4]] ¦ u8.T.copy() ¦ (u8 + u8).astype(float)
    z + a ¦ z * z ¦ z * 2j ¦ a * 1j ¦ z / (z + 1) ¦ z**2 ¦ z.conj() ¦ z.real ¦ z.imag *= 2 ¦ z8 * f ¦ z8 + z ¦ z == z
    z *= z ¦ z[1:] = z[:-1] ¦ z[m] = 1j ¦ z[0] = 0 ¦ z.real = b ¦ np.roll(z, 2, 1) ¦ np.where(m, z, 0)
    a[::-1, 3:-3:2] ¦ a[None, ..., 2] ¦ a[1:] = a[:-1] ¦ a[0] = list(range(40)) ¦ a[:, 0] = a[:, -1] ¦ i[...] = a * 3
    a[m] = 0 ¦ a[m] += b[m] * 2 ¦ a[m] = np.sqrt(abs(b[m])) ¦ c[:, c[0] > 0] = 1 ¦ c[:, c[0] > 0] *= 2
    c[:, c[0] > 0] = w[:, None] ¦ a[[0, 2, 3]] ¦ a[:, [1, 5]] = 7 ¦ c[[2, 1, 0]] = c[:3] ¦ a[[0, 1], [3, 4]]
    c[[0, 1], :, [3, 4]] ¦ c[1, :, [3, 4]] ¦ a[[[0], [2]], [1, 3]] = 5 ¦ a[:, numpy.roll(range(40), 1)]
    np.take(a, [1, 2], axis=1) ¦ np.add.at(v, [1, 1, 2], 1.0)
    a.T ¦ c.transpose(1, 0, 2) ¦ a.reshape(-1, 8) ¦ a.T.reshape(-1) ¦ a.ravel()[3] = 1 ¦ a.T.ravel()[3] = 1
    a.flatten("F") ¦ np.moveaxis(c, 0, -1)[0] = 1 ¦ np.flipud(a)[0] = 2 ¦ np.split(a, 2)[1][...] = 0 ¦ np.rot90(a)
    np.squeeze(a[:1]) ¦ np.broadcast_to(v, (3, 40)) ¦ np.diagonal(a) ¦ np.atleast_3d(a) ¦ a.shape = 40, 6 ¦ z.shape = -1
    np.lib.stride_tricks.sliding_window_view(v, 3) ¦ a.fill(3) ¦ np.copyto(a, v) ¦ list(a) ¦ a.astype("f4")
    np.zeros((2, 3)) ¦ np.ones(3, int) ¦ np.full((2, 2), 1j) ¦ np.zeros_like(a.T).strides ¦ np.full_like(i, 2.5)
    np.array([a, b]) ¦ np.array([[v, v], [v, 2 * v]], "f4") ¦ np.asarray(a)[0] = 1 ¦ np.array(a)[0] = 1
    np.meshgrid(v, w) ¦ np.meshgrid(v, w, k, indexing="ij", sparse=True) ¦ np.zeros((0, 3)) + 1
    np.roll(a, -1, 1) ¦ np.roll(a, (1, -47), (0, 1)) ¦ np.roll(a, 5) ¦ np.roll(a, np.int64(2), axis=0)
    np.pad(a, 2) ¦ np.pad(a, ((1, 0), (2, 3)), constant_values=(4, 5)) ¦ np.pad(a, 2, "edge") ¦ np.pad(a, 2, "wrap")
    np.pad(a, 2, "reflect") ¦ np.pad(a, (0, 3), "symmetric") ¦ np.repeat(a, 2, 0) ¦ v.repeat(11) ¦ np.tile(a, (2, 3))
    np.concatenate([a, f], 1) ¦ np.concatenate(([0], v, v[:1])) ¦ np.stack([a, b], -1) ¦ np.hstack([v, 1.0])
    np.vstack([a, v]) ¦ np.dstack([a, b]) ¦ np.column_stack([v, v]) ¦ np.append(v, 2) ¦ np.outer(v, w)
    np.diff(a) ¦ np.diff(a, 2, 0) ¦ np.diff(v, prepend=0) ¦ np.gradient(a) ¦ np.gradient(f, 0.1, axis=1, edge_order=2)
    np.gradient(c, 0.1, 0.2, 0.3) ¦ np.cumsum(a, 0) ¦ i.cumsum() ¦ np.cross(c[:3], c[3:6], axis=0)
    a.max() ¦ a.min(0) ¦ c.max((0, 2), keepdims=True) ¦ np.ptp(a) ¦ m.sum() ¦ m.any(0) ¦ m.all()
    a.argmax() ¦ np.argmin(a, 1) ¦ odd.argmax() ¦ odd.max() ¦ np.result_type(f, 1.0) ¦ np.shape(a) ¦ np.iscomplexobj(z)
    a.astype(complex) ¦ a.T.flatten() ¦ z.T.strides ¦ copy.deepcopy([a]) ¦ a.flags["C_CONTIGUOUS"] ¦ np.fft.fftshift(c)
    np.triu(a, 1) ¦ np.count_nonzero(i, 1)
    a[np.where(m)] = 0 ¦ a[np.nonzero(i)] *= 2 ¦ np.putmask(a, m, b) ¦ np.copyto(f, a, where=m) ¦ np.ix_(k, k)
    np.max([a, b], axis=0) ¦ np.min([a.max(), 1, f.max()]) ¦ np.nanmax(odd) ¦ np.nanmin(odd[None], 0)
    np.c_[f, f[:, 0]] ¦ np.r_[f[0], 1.5] ¦ np.insert(v, -1, 2) ¦ np.insert(a, 2, v, 0) ¦ np.delete(a, -1, 1)
    np.kron(a, np.ones((2, 3))) ¦ np.add(a, 1, dtype=float) ¦ type("Backend", (), {"zeros": np.zeros})().zeros(2)
    np.r_[0, v, v[:1]]
    z / a ¦ z8 / 3 ¦ z[:, :12] / odd ¦ (odd + 1j) / odd[:, None] ¦ z / 0 ¦ 1 / z
""")

# These are queued, and agree to round-off.
CLOSE = lines("""
    np.exp(a) ¦ np.tanh(f) ¦ abs(a) ** 1.5 ¦ a**3 ¦ np.hypot(odd, 3) ¦ np.log10(odd) ¦ np.log2(odd) ¦ np.log1p(odd)
    np.expm1(odd) ¦ np.exp2(a) ¦ np.sinc(a) ¦ abs(z) ¦ np.exp(z) ¦ np.exp(1j * a) ¦ np.angle(z) ¦ z**3 ¦ z.sum(0)
    a.sum() ¦ f.sum(1) ¦ c.sum((0, 1)) ¦ a.mean(0, keepdims=True) ¦ i.mean() ¦ a.std() ¦ a.var(1, ddof=1) ¦ a[m].sum()
    np.nansum(odd[[2, 3, 11]]) ¦ c.prod(0) ¦ np.trapezoid(a, dx=0.1) ¦ np.linalg.norm(a) ¦ np.linalg.norm(z, axis=0)
    np.linalg.norm(v, np.inf) ¦ np.linalg.norm(a, 1) ¦ np.linalg.norm(v, 3) ¦ np.sum(a, axis=0, out=v) ¦ np.trace(a)
    v @ v ¦ np.vdot(a, b) ¦ c.T @ w ¦ np.dot(w, c.transpose(1, 0, 2)) ¦ np.tensordot(w, c, 1) ¦ np.inner(c.T, w)
    np.einsum("i,ijk->jk", w, c) ¦ np.einsum("ijk,ijk", c, c) ¦ np.einsum("i...,i...", c, c) ¦ np.einsum("ij->ji", a)
    np.convolve(long, w, "valid") ¦ np.correlate(long, w)
    np.fft.fft(a) ¦ np.fft.ifft(z, axis=0) ¦ np.fft.fft(z8, 50, norm="ortho") ¦ np.fft.rfft(f) ¦ np.fft.rfft(a, 17)
    np.fft.irfft(z) ¦ np.fft.irfft(z, 31) ¦ np.fft.fft2(z) ¦ np.fft.ifft2(c) ¦ np.fft.rfft2(a) ¦ np.fft.irfft2(z)
    np.fft.fftn(c) ¦ np.fft.rfftn(c, axes=(2, 0)) ¦ np.fft.irfftn(np.fft.rfftn(c) * 1j, c.shape, (0, 1, 2), "forward")
    np.cbrt(odd) ¦ np.cbrt(f) ¦ np.nanmean(f, 0) ¦ np.sum([a, b], 0) ¦ np.mean([a.max(), 1.0])
""")

# These may wait, or run in NumPy.
OTHERS = lines("""
    a[m] ¦ a[m].mean() ¦ len(a[m]) ¦ a[m] = b[m][::-1] ¦ a[m] = b[~m][:1] ¦ z[m] ¦ a[k] ¦ a[k] = 1 ¦ a[k, k] += 1
    a[np.nonzero(m)] = 0 ¦ a[np.ix_([0, 1], [2, 3])] ¦ a[m[:, 0]] ¦ a[m[:, 0], 2] = 1 ¦ a[True] ¦ z[1, 2] ¦ u8[1, 2]
    c[:, c[0] > 0] = c[:, c[0] > 0][[0, 3, 4, 1, 2, 7, 8, 5, 6], :] ¦ np.take_along_axis(a, np.argsort(a), 1)
    np.bincount(abs(k), k * 0.5) ¦ np.gradient(v, np.cumsum(abs(v))) ¦ np.convolve(long, w, "same") ¦ z.sum() ¦ u8.sum()
    a.sort() ¦ np.sort(a, 0) ¦ np.fill_diagonal(a, 1) ¦ np.put(a, [1, 2], 0) ¦ np.putmask(a, m, b) ¦ np.place(u8, m, 1)
    np.arcsinh(a, out=a) ¦ np.modf(a, out=(a, b)) ¦ np.maximum.at(v, [1, 1], [5, 9]) ¦ np.multiply.accumulate(a)
    np.random.default_rng(1).shuffle(a) ¦ np.random.default_rng(1).random(out=a) ¦ np.random.RandomState(2).rand(3)
    np.random.seed(3); a[0] = np.random.normal(size=40) ¦ np.trim_zeros(v)[0] = 1 ¦ a.view("i8")[0] = 0
    u8.view("u2")[0] = 258; u8 += 1 ¦ a.view(complex).imag = 0 ¦ a.flat[::7] = 0 ¦ a.flat = [1, 2]
    numpy.asarray(a)[0] = 1 ¦ numpy.asarray(u8)[0] = 1 ¦ numpy.asarray(z)[0] = 1 ¦ memoryview(a)[1, 1] = 2.0
    x = numpy.zeros(3); y = np.asarray(x); y += 1; a[0, :3] = x ¦ x = numpy.ones(40); x += v; a[0] = x
    x = numpy.asarray(a); a += 1; b[...] = x ¦ x = numpy.ones(40); y = v * x; x[:] = 0; v[:] = y
    x = a[0, 0]; a += 1; b[0, 0] = x ¦ x = a[m]; a += 1; b[m] = x ¦ x = a[m]; m[...] = True; v[:5] = x[:5]
    np.linalg.solve(a[:, :6], b) ¦ np.linalg.eigh(a @ a.T) ¦ np.linspace(0, 1, 5) ¦ np.mgrid[:2, :3] ¦ np.r_[v, 0]
    np.fromfunction(lambda y, x: np.sin(x) + y, (2, 3)) ¦ np.vectorize(lambda x: max(x, 0.0))(a) ¦ np.unique(i)
    np.interp(v, np.sort(v), v) ¦ np.apply_along_axis(np.sum, 0, a) ¦ np.piecewise(v, [v < 0], [np.abs, 1])
    a.astype("f2") * 2 ¦ a.astype(str)[0, 0] ¦ np.zeros((1,) * 7) ¦ np.array(["a", "b"])
    repr(a) ¦ str(u8) ¦ f"{a.max():.3f} {a.max()!r}" ¦ a.tolist() ¦ z.tobytes() ¦ round(a.max(), 2)
    1 in i ¦ bool(a.max() > 0) ¦ np.isscalar(a.max()) ¦ [0] * m.sum() ¦ sum(v) ¦ v.resize(3, refcheck=False)
    [isinstance(x, np.ndarray) for x in (a, z, numpy.ones(1), a.max())], type(u8) == np.ndarray ¦ list(reversed(v))
    isinstance(np.add, np.ufunc), np.add.nin, np.add == numpy.add ¦ np.array(2.0) + 1 ¦ np.array(2.0)[...] ¦ np.sin(1)
    a.view(type("Field", (np.ndarray,), {})).sum().item()
    a + w ¦ a[6] ¦ a[:, :, 0] ¦ a[[6]] ¦ a[k * 9] ¦ a[k * 9] = 0 ¦ a[m.T] ¦ a[0.5] ¦ a[0] = w ¦ a[m] = w ¦ i += 0.5
    i[0] = float("nan") ¦ u8[0] = 256 ¦ a[0, 0] = v ¦ a[0] = 1j ¦ a += z ¦ i**-1 ¦ m - m ¦ bool(a) ¦ float(a)
    a.reshape(7) ¦ a.sum(2) ¦ np.zeros(-1) ¦ np.concatenate([a, v]) ¦ a[:0].max() ¦ np.broadcast_to(v, (2, 40))[0] = 1
    a.flags.writeable = False; a += 1 ¦ a.T.shape = -1 ¦ z[9] ¦ z[0] = w ¦ a @ a ¦ np.fft.fft(a, 0) ¦ np.nothing
    np.seterr(all="raise"); a / 0 ¦ np.seterr(all="raise"); np.sqrt(a)
    a[[]] ¦ divmod(i, 3) ¦ z.view(float)[0] = 0 ¦ np.real_if_close(a)[0] = 1 ¦ np.eye(3) ¦ np.histogram(a)
    np.indices((2, 2)) ¦ np.ma.masked_where(m, a).sum() ¦ {a.max(): 1}[a.max()] ¦ np.ndarray.copy(a)
    [x.__imul__(2) for x in np.nditer(v, op_flags=["readwrite"])][:0] ¦ u8 + 300 ¦ len(a.max()) ¦ hash(a)
    np.seterr(all="raise"); np.linalg.norm(odd[8:9])
    np.where(m) ¦ c[0, :, :6][np.where(m[:, :6].T)] ¦ np.pad(a, 1)[np.where(m)] ¦ a.T[np.where(m)[::-1]]
    y, x = np.where(m); x -= 1; a[y, x] = 0 ¦ x = np.where(m); m[...] = False; a[x] = 0 ¦ np.add.at(a, np.where(m), 1)
    np.add(f, f, dtype=float) ¦ np.less(a, b, dtype=float) ¦ np.r_[v, 1:3] ¦ np.insert(a, 1, w[:6], 1)
    np.insert(a, 1, [[1.0] * 6], 1) ¦ np.insert(c, 1, c[:, 0], 1) ¦ np.insert(c, 1, c[0, 0], 2) ¦ np.r_[u8[0], 300]
    z[m.nonzero()] ¦ np.delete(v, 40)
    a.flat[m.ravel()] ¦ a.T.flat[k] = 1 ¦ a.flat[-7] ¦ list(u8.flat) ¦ np.sum(a.flat) ¦ a.flat > 0 ¦ a.flags == b.flags
    hasattr(a.max(), "__len__"), np.iterable(a.max()), isinstance(a.max(), float) ¦ numpy.array([a.max(), a.min()])
    a[k[:, None], k] ¦ a[k, k * 9] ¦ a[k, k[:3]] ¦ np.add.at(a, (k, k), v[:7]) ¦ a[k, k] = a[0, :7] ¦ v[u8[0] % 40]
    np.flip(c, (0, -1))[0] = 1 ¦ z.swapaxes(0, -1) ¦ np.swapaxes(a, 0, 2) ¦ i16[0, 0] = -5 ¦ (i16 * i16)[1, 1]
    v[u8] ¦ z[k] += 1
    x = a[a > 0]; a[0] *= -1; a[a > 0] = x ¦ x = a[a > 0]; a[...] = a[::-1]; a[a > 0] = x ¦ a[a > 0] = b[a[::-1] > 0]
    x = [(n, 1) for n in range(9)]; np.random.RandomState(0).shuffle(x); v[:9] = [n for n, _ in x]
    x = [a, b, f, [v], a.max()]; np.random.default_rng(0).shuffle(x); w[:5] = list(map(np.max, x))
    __import__("sqlite3").connect(":memory:").execute("select ?", [a.max()]).fetchone()
""")


@pytest.fixture(autouse=True)
def usual_kernels() -> Iterator[None]:
    yield
    _queue.use_kernels("automatic")


def outcome(np: ModuleType, line: str, names: dict[str, Any]) -> Any:
    try:
        code = compile(line, "<line>", "eval")
    except SyntaxError:
        code = compile(line, "<line>", "exec")
    with numpy.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        try:
            return eval(code, {"np": np, "numpy": numpy, "copy": copy} | names)
        except Exception as error:
            return error


@pytest.mark.parametrize("line", EXACT + CLOSE + OTHERS)
def test_a_line(line: str, monkeypatch: pytest.MonkeyPatch) -> None:
    theirs = arrays(numpy)
    expected = outcome(numpy, line, theirs)
    assert line in OTHERS or not isinstance(expected, Exception)
    # As small arrays are treated, and then as large ones are.
    for most_small, kernels in ((Complex.most_small, "automatic"), (0, "compiled")):
        _queue.use_kernels(kernels)
        with monkeypatch.context() as patch:
            patch.setattr(Complex, "most_small", most_small)
            ours = arrays(shoal.numpy)
            if line not in OTHERS and most_small == 0:
                patch.setattr(_queue, "host", lambda *args: pytest.fail("it ran in NumPy"))
            result = outcome(shoal.numpy, line, ours)
        assert_same((result, ours), (expected, theirs), exactly=line in EXACT)
        assert line in OTHERS or not isinstance(expected, numpy.ndarray) or is_ours(result)


def test_every_name_of_numpy_is_there() -> None:
    for path in ("", "fft", "linalg", "random", "testing", "polynomial", "ma"):
        ours, theirs = (getattr(np, path) if path else np for np in (shoal.numpy, numpy))
        assert all(hasattr(ours, name) for name in theirs.__all__)
    members = {name for name in dir(numpy.ndarray) if not name.startswith("_") and hasattr(numpy.eye(2), name)}
    for name in ("a", "z", "u8"):
        assert not members - set(dir(arrays(shoal.numpy)[name]))


def test_what_it_makes_is_shoals(tmp_path: Any) -> None:
    np = shoal.numpy
    np.save(tmp_path / "a.npy", np.eye(2))
    np.savez(tmp_path / "b.npz", b=np.eye(2))
    np.savetxt(tmp_path / "c.txt", np.eye(2))
    with np.load(tmp_path / "b.npz") as archive:
        loaded = [np.load(tmp_path / "a.npy"), archive["b"], np.loadtxt(tmp_path / "c.txt")]
    assert_same(loaded, [numpy.eye(2)] * 3)
    drawn = [np.random.rand(2), np.random.default_rng().normal(size=2), np.random.RandomState().rand(2)]
    assert all(map(is_ours, [*loaded, *drawn, np.arange(3), np.mgrid[:2], np.fft.fftfreq(4), numpy.sin(np.ones(2))]))


def test_kept_places_let_go_of_their_masks() -> None:
    a = arrays(shoal.numpy)["a"]
    kept = [shoal.numpy.where(a > 1) for _ in range(100)]
    assert sum(rows._mask is not None for rows, _ in kept) <= 32
    assert_same(kept, [numpy.where(arrays(numpy)["a"] > 1)] * 100)


def test_a_pickle_needs_no_shoal() -> None:
    ours = arrays(shoal.numpy)
    pickled = pickle.dumps([ours, ours["a"].max()])
    assert b"shoal" not in pickled
    assert_same(pickle.loads(pickled), [arrays(numpy), arrays(numpy)["a"].max()])
    functions = [shoal.numpy.sin, shoal.numpy.sum, shoal.numpy.linalg.solve, shoal.numpy.random.rand]
    assert pickle.loads(pickle.dumps(functions)) == functions


@pytest.mark.parametrize("shape", [(8, 6), (7, 5)])
def test_the_spectrum_that_cufft_gets_has_the_same_inverse(shape: tuple[int, int]) -> None:
    spectrum = arrays(numpy)["c"][0, : shape[0], : shape[1] // 2 + 1] * (1 + 2j)
    ours = shoal.numpy.array(spectrum)
    shoal.numpy._fft._make_hermitian(ours, shape)
    assert_same(ours, numpy.fft.rfft2(numpy.fft.irfft2(spectrum, shape)), exactly=False)


def test_a_compiled_step_follows_numpy() -> None:
    def step(np: ModuleType, a: Any, z: Any, u8: Any, m: Any, **others: Any) -> None:
        a[m] += np.gradient(a, axis=0)[m] * 0.1
        a[a < 0] = 0.5 * a[a < 0]
        z[...] = np.fft.ifft(np.fft.fft(z) * 0.5j) + a
        u8 += np.roll(u8, 1, 1)

    ours, theirs = arrays(shoal.numpy), arrays(numpy)
    shoal.compile(lambda: step(shoal.numpy, **ours)).run(3)
    for _ in range(3):
        step(numpy, **theirs)
    assert_same(ours, theirs, exactly=False)


def test_a_queued_nan_is_refused_as_an_integer() -> None:
    values, counts = shoal.numpy.full(40_000, 2.5), shoal.numpy.zeros(40_000, int)
    counts[0] = values.max()
    with pytest.raises(ValueError, match="NaN"):
        counts[1] = values.max() * numpy.nan
    assert counts[:2].tolist() == [2, 0]
