"""Calls on complex numbers, and of the Fourier transforms."""

import numpy as np
import torch
from aten_case import aten, b, builtin, each, f, fixed, i, p, t
from case import generator

C64, C128, F64 = torch.complex64, torch.complex128, torch.float64
# Past this length a transform leaves the device for the library.
LONG = 66


def z(*shape: int, dtype: torch.dtype = C64) -> torch.Tensor:
    return torch.view_as_complex(fixed(f(*shape, 2))).to(dtype).requires_grad_()


def parts() -> None:
    each("real imag conj _conj _neg_view conj_physical _conj_physical resolve_conj view_as_real mH", z(2, 2))
    each("real conj angle isreal", f(3))
    each("angle abs sgn isreal is_complex is_floating_point", t([1 + 2j, 0, -3, -1j]).requires_grad_())
    each("isnan isinf isfinite", t([complex(1, torch.nan), complex(torch.inf, 0), 1j]))
    aten.view_as_complex(f(2, 2))
    aten.complex(f(2, 1), f(3))
    aten.polar(p(3), f(3))
    aten.polar(t([0.0, 2.0], F64), t([1.0, 0.0], F64))
    builtin("Complex", complex, 1.5, -2)
    aten._to_copy(f(2), dtype=C64)
    aten._to_copy(z(2), dtype=C128)
    aten._to_copy(z(2), dtype=torch.bool)


def arithmetic() -> None:
    functions = "sqrt rsqrt reciprocal exp expm1 log log2 log1p sin cos tan asin acos atan sinh cosh tanh"
    each(f"{functions} asinh acosh atanh sigmoid neg square", z(4))
    each("sqrt exp log asin atanh", z(2, dtype=C128))
    # On the branch cuts, the sign of a zero chooses the side.
    each("sqrt log asin acos acosh", t([complex(-4, 0.0), complex(-4, -0.0), complex(3, 0.0), complex(3, -0.0)]))
    each("abs sqrt", t([3e30 + 4e30j, 3e-30 - 4e-30j]))
    each("add sub mul div pow eq", z(2, 1), z(3))
    each("add mul div pow", p(3), z(3))
    each("mul div pow", z(3), 2 - 1j)
    aten.mul(f(3), 1j)
    aten.mul(i(3), 1j)
    aten.mul(f(3), z(dtype=C128))
    aten.mul(t([1.0, 2.0], F64), z(2))
    aten.div(t([1e30 + 1e30j]), t([2e30 - 1e30j]))
    aten.pow(t([0j, 1 + 1j]).requires_grad_(), 2)
    aten.add(z(2), z(2), alpha=1j)
    aten.lerp(z(2), z(2), 1 - 2j)
    aten.full([2], 1 + 2j)
    aten.tanh_backward(z(2), z(2))


def reductions_and_products() -> None:
    each("sum mean var std", z(2, 3), [1])
    each("prod cumsum cumprod", z(2, 3), 1)
    for order in (1, 2, 3):
        aten.linalg_vector_norm(z(2, 3), order, [1])
    each("dot vdot linalg_vecdot", z(3), z(3))
    aten.matmul(z(2, 1, 3), z(3, 2))
    aten.conv1d(z(1, 2, 4), z(1, 2, 2))


def movement() -> None:
    aten.cat([z(1, 2), z(2, 2)])
    aten.where(b(3), z(3), z(1))
    aten.index_select(z(3, 2), 0, t([2, 0, 2]))
    aten.index_add(z(3), 0, t([1, 1]), z(2))
    aten.slice(z(2, 4), 1, 1, 4, 2)
    aten.flip(z(2, 2), [1])
    aten.constant_pad_nd(z(2), [1, 1])


def transforms() -> None:
    for name in ("fft", "ifft", "hfft", "irfft", "rfft", "ihfft"):
        signal = f if name in ("rfft", "ihfft") else z
        aten[f"fft_{name}"](signal(2, 4))
        aten[f"fft_{name}"](signal(4, 1), 3, 0, "ortho")
        aten[f"fft_{name}"](signal(3), LONG + (name in ("hfft", "ihfft")), norm="forward" if "i" not in name else None)
        aten[f"fft_{name}2"](signal(2, 3), norm="forward")
        aten[f"fft_{name}n"](signal(3, 1, 2), [4, -1], [2, 0])
    aten.fft_fft(i(3))
    aten.fft_rfft(fixed(f(3)).double().requires_grad_(), LONG)
    for normalization in range(3):
        aten._fft_c2c(z(2, 3), [0, 1], normalization, normalization != 1)
        aten._fft_r2c(f(2, 3), [0, 1], normalization, normalization != 1)
        aten._fft_c2r(z(2, 2), [0, 1], normalization, 2 + normalization % 2)
    each("fft_fftshift fft_ifftshift", z(3, 2))
    each("fft_fftshift fft_ifftshift", f(2, 3), [-1])
    for count in (4, 5):
        each("fft_fftfreq fft_rfftfreq", count, 0.5)


def short_time() -> None:
    aten.stft.default(f(2, 8), 4, 2, return_complex=True)
    aten.stft.default(f(9), 6, 3, 3, p(3), True, False, False)
    aten.stft.default(z(6), 4, 1, None, p(4))
    aten.stft.default(f(9), 6, 3, 4, p(4), return_complex=True, align_to_window=True)
    aten.stft.center(f(7), 4, 3, None, p(4), True, "reflect", return_complex=True)
    aten.istft(z(2, 3, 3), 4, 2, None, p(4))
    aten.istft(z(5, 3), 5, 2, 4, p(4), True, True, False, 4)
    aten.istft(z(4, 2), 4, 3, None, p(4), False, length=9, return_complex=True)


def make_calls() -> None:
    # Some of these are sensitive to their operands, which other files' calls must not change.
    generator.bit_generator.state = np.random.default_rng(0).bit_generator.state
    parts()
    arithmetic()
    reductions_and_products()
    movement()
    transforms()
    short_time()
