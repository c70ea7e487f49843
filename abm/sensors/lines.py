"""Fitting a Gaussian and a Lorentzian line to spectra. Import this late: it is compiled.

A line is height × profile((x - centre) / width), in noise of unit variance; the width is the full
width at half maximum. A baseline is given as orthonormal rows. Its coefficients have the same
flat prior in both models, so integrating over them just projects those rows out.
"""

from math import asinh, ceil, erfc, exp, log, sinh, sqrt
from typing import Any

import numpy as np

from abm.numerics.compiling import compiled

# The flat priors, the same in both models. The true line has centre 0 and width 1.
TALLEST = 3.0
"""The height lies between 0 and this many times the signal-to-noise ratio."""
FURTHEST = 1.0
NARROWEST, WIDEST = 0.25, 4.0

METHODS = ("laplace", "bic", "quadrature")
_BIC, _QUADRATURE = 1, 2
_SHARP = 0.2
"""Laplace needs each parameter's sd to be under this share of the height or the width."""

_FAST = {"reassoc", "contract", "arcp", "nsz"}
"""Liberties with rounding that let the compiler work on many points at once."""


@compiled(fastmath=_FAST, forceinline=True)
def _decay(z: float) -> float:
    """exp(-z) to 1e-13 for z ≥ 0. Unlike the library's, the compiler can do eight at a time."""
    t = min(z, 40.0) * (-1 / 64)
    e = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040)))
    e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * e)))
    for _ in range(6):
        e *= e
    return e


@compiled(fastmath=_FAST, forceinline=True)
def _profile(lorentzian: bool, u: float) -> tuple[float, float, float]:
    """The profile and its first two derivatives, at u widths from the centre."""
    if lorentzian:
        f = 1 / (1 + 4 * u * u)
        return f, -8 * u * f * f, (128 * u * u * f - 8) * f * f
    rate = 8 * log(2)
    f = _decay(rate / 2 * u * u)
    return f, -rate * u * f, (rate * u * u - 1) * rate * f


@compiled(fastmath=_FAST)
def line(lorentzian: bool, x: np.ndarray, height: float, centre: float, width: float) -> Any:
    """The line at each x."""
    y = np.empty(x.size)
    for i in range(x.size):
        y[i] = height * _profile(lorentzian, (x[i] - centre) / width)[0]
    return y


@compiled(fastmath=_FAST)
def observe(
    x: np.ndarray, lorentzian: np.ndarray, snr: np.ndarray, noise: np.ndarray, correlation: float
) -> None:
    """Turn rows of white noise into spectra, with this correlation between neighbouring points."""
    shapes = line(False, x, 1.0, 0.0, 1.0), line(True, x, 1.0, 0.0, 1.0)
    fresh = sqrt(1 - correlation**2)
    for row in range(snr.size):
        if correlation:
            for i in range(1, x.size):
                noise[row, i] = correlation * noise[row, i - 1] + fresh * noise[row, i]
        for i in range(x.size):
            noise[row, i] += snr[row] * (shapes[1][i] if lorentzian[row] else shapes[0][i])


@compiled(fastmath=_FAST, forceinline=True)
def _terms(lorentzian: bool, u: float) -> tuple[float, ...]:
    """The profile f, then f_c, f_w, f_cc, f_cw and f_ww with centre and width counted in widths."""
    f, slope, bend = _profile(lorentzian, u)
    return f, -slope, -u * slope, bend, u * bend + slope, u * (u * bend + 2 * slope)


@compiled(fastmath=_FAST, forceinline=True)
def _misfit(lorentzian: bool, x: np.ndarray, y: np.ndarray, baseline: np.ndarray, at: Any) -> Any:
    """χ², and the descent, Gauss-Newton Hessian and full Hessian of χ²/2 at (h, c, w).

    A symmetric matrix is its entries (hh, hc, hw, cc, cw, ww). In the sums, r is the residual.
    """
    height, centre, width = at
    sharpness = 1 / width
    rr = rf = rc = rw = rcc = rcw = rww = ff = fc = fw = cc = cw = ww = 0.0
    for i in range(x.size):
        f, c, w, f_cc, f_cw, f_ww = _terms(lorentzian, (x[i] - centre) * sharpness)
        r = y[i] - height * f
        rr, rf, rc, rw = rr + r * r, rf + r * f, rc + r * c, rw + r * w
        rcc, rcw, rww = rcc + r * f_cc, rcw + r * f_cw, rww + r * f_ww
        ff, fc, fw = ff + f * f, fc + f * c, fw + f * w
        cc, cw, ww = cc + c * c, cw + c * w, ww + w * w
    for row in range(len(baseline)):
        f = c = w = f_cc = f_cw = f_ww = 0.0
        for i in range(x.size):
            t, b = _terms(lorentzian, (x[i] - centre) * sharpness), baseline[row, i]
            f, c, w = f + b * t[0], c + b * t[1], w + b * t[2]
            f_cc, f_cw, f_ww = f_cc + b * t[3], f_cw + b * t[4], f_ww + b * t[5]
        r = height * f
        rr, rf, rc, rw = rr - r * r, rf + r * f, rc + r * c, rw + r * w
        rcc, rcw, rww = rcc + r * f_cc, rcw + r * f_cw, rww + r * f_ww
        ff, fc, fw = ff - f * f, fc - f * c, fw - f * w
        cc, cw, ww = cc - c * c, cw - c * w, ww - w * w
    k = height * sharpness
    rough = (ff, k * fc, k * fw, k * k * cc, k * k * cw, k * k * ww)
    full = (
        ff,
        rough[1] - sharpness * rc,
        rough[2] - sharpness * rw,
        rough[3] - k * sharpness * rcc,
        rough[4] - k * sharpness * rcw,
        rough[5] - k * sharpness * rww,
    )
    return rr, (rf, k * rc, k * rw), rough, full


@compiled(fastmath=_FAST, forceinline=True)
def _invert(m: Any) -> Any:
    """The determinant of a symmetric matrix, or 0 if it is not positive definite; its inverse."""
    a, b, c, d, e, f = m
    hh, hc, hw, ww = d * f - e * e, c * e - b * f, b * e - c * d, a * d - b * b
    determinant = a * hh + b * hc + c * hw
    definite = a > 0 and ww > 0 and determinant > 1e-100
    s = 1 / determinant if definite else 0.0
    inverse = (s * hh, s * hc, s * hw, s * (a * f - c * c), s * (b * c - a * e), s * ww)
    return determinant if definite else 0.0, inverse


@compiled(fastmath=_FAST, forceinline=True)
def _stiffness(damping: float, value: float, descent: float, low: float, high: float) -> float:
    """What to multiply a diagonal entry by. It pins a parameter that presses on its bound."""
    return (
        1e12 if (value <= low and descent < 0) or (value >= high and descent > 0) else 1 + damping
    )


@compiled(fastmath=_FAST)
def _fit(
    lorentzian: bool, x: np.ndarray, y: np.ndarray, baseline: np.ndarray, tallest: float, at: Any
) -> Any:
    """Levenberg-Marquardt within the prior: the best (h, c, w), its `_misfit`, and if it settled.

    A step that raises χ² is never taken, so no fit can run away.
    """
    best, damping = _misfit(lorentzian, x, y, baseline, at), 0.0
    for _ in range(60):
        chi2, (dh, dc, dw), rough, full = best
        m = full if _invert(full)[0] > 0.3 * _invert(rough)[0] else rough
        hh = m[0] * _stiffness(damping, at[0], dh, 0.0, tallest) + 1e-12
        cc = m[3] * _stiffness(damping, at[1], dc, -FURTHEST, FURTHEST) + 1e-12
        ww = m[5] * _stiffness(damping, at[2], dw, NARROWEST, WIDEST) + 1e-12
        determinant, v = _invert((hh, m[1], m[2], cc, m[4], ww))
        h = v[0] * dh + v[1] * dc + v[2] * dw
        c = v[1] * dh + v[3] * dc + v[4] * dw
        w = v[2] * dh + v[4] * dc + v[5] * dw
        if determinant and (h * dh + c * dc + w * dw) * (1 + damping) < 1e-4 + 1e-13 * chi2:
            return at, best, True
        trial = (
            min(max(at[0] + h, 0.0), tallest),
            min(max(at[1] + c, -FURTHEST), FURTHEST),
            min(max(at[2] + w, NARROWEST), WIDEST),
        )
        found = _misfit(lorentzian, x, y, baseline, trial)
        if found[0] < chi2:
            at, best, damping = trial, found, damping / 5
        else:
            damping = 5 * damping + 0.01
    return at, best, False


@compiled(fastmath=_FAST, forceinline=True)
def _laplace(fit: Any, tallest: float) -> tuple[float, bool]:
    """ln evidence, less what the models share, and whether the posterior is near enough normal.

    It is if the fit settled at a peak that lies well within the prior and pins down the line.
    """
    (height, centre, width), (chi2, _, rough, full), settled = fit
    determinant, v = _invert(full)
    height_room = min(_SHARP * height, (tallest - height) / 3)
    width_room = min(_SHARP * width, (width - NARROWEST) / 3, (WIDEST - width) / 3)
    centre_room = min(_SHARP * width, (FURTHEST - abs(centre)) / 3)
    inside = v[0] < height_room**2 and v[3] < centre_room**2 and v[5] < width_room**2
    valid = settled and inside and determinant > 0.4 * _invert(rough)[0]
    return -(chi2 + log(determinant + 1e-300)) / 2, valid


@compiled(fastmath=_FAST)
def _nodes(peak: float, curvature: float, low: float, high: float, least: int) -> Any:
    """A midpoint rule over the whole prior, with nodes that crowd around the peak."""
    scale = 4 / sqrt(max(curvature, 1.0))
    first, last = asinh((low - peak) / scale), asinh((high - peak) / scale)
    count = max(least, ceil((last - first) * least / 7.2))
    step = (last - first) / count
    nodes, weights = np.empty(count), np.empty(count)
    for i in range(count):
        offset = sinh(first + (i + 0.5) * step)
        nodes[i], weights[i] = peak + scale * offset, scale * sqrt(1 + offset**2) * step
    return nodes, weights


@compiled(fastmath=_FAST)
def _quadrature(
    lorentzian: bool, x: np.ndarray, y: np.ndarray, baseline: np.ndarray, tallest: float, fit: Any
) -> Any:
    """ln evidence, less what the models share, and the best (h, c, w) met on the way.

    The height enters linearly, so its integral is a difference of error functions.
    """
    (_, centre, width), (_, _, rough, _), _ = fit
    # So few points do not resolve the line, which leaves a thin ridge in place of a peak.
    least = 24 if x.size >= 12 else 64
    centres, centre_weights = _nodes(centre, rough[3], -FURTHEST, FURTHEST, least)
    logs, log_weights = _nodes(log(width), rough[5] * width**2, log(NARROWEST), log(WIDEST), least)
    size = centres.size * logs.size
    place, sharpness, weight = np.empty(size), np.empty(size), np.empty(size)
    for j in range(logs.size):
        width = exp(logs[j])
        for i in range(centres.size):
            n = j * centres.size + i
            place[n], sharpness[n] = centres[i], 1 / width
            weight[n] = centre_weights[i] * log_weights[j] * width
    f, fy, ff = np.empty(size), np.zeros(size), np.zeros(size)
    shared = np.zeros((len(baseline), size))
    for i in range(x.size):
        position, value = x[i], y[i]
        for n in range(size):
            f[n] = _profile(lorentzian, (position - place[n]) * sharpness[n])[0]
            fy[n] += f[n] * value
            ff[n] += f[n] * f[n]
        for row in range(len(baseline)):
            value = baseline[row, i]
            for n in range(size):
                shared[row, n] += f[n] * value
    for row in range(len(baseline)):
        for n in range(size):
            ff[n] -= shared[row, n] ** 2
    height, gain = np.empty(size), np.empty(size)
    for n in range(size):
        ff[n] = max(ff[n], 1e-14 / tallest**2)
        height[n] = min(max(fy[n] / ff[n], 0.0), tallest)
        gain[n] = height[n] * (fy[n] - height[n] * ff[n] / 2)
    best, total = np.argmax(gain), 0.0
    peak = gain[best]
    for n in range(size):
        root = sqrt(ff[n] / 2)
        low = -fy[n] / (2 * root)
        total += weight[n] * _decay(peak - gain[n]) * _mass(low, low + tallest * root) / root
    return peak + log(total), (height[best], place[best], 1 / sharpness[best])


@compiled(fastmath=_FAST, forceinline=True)
def _scaled_tail(z: float) -> float:
    """exp(z²) erfc(z) for z ≥ 0, in a form that the compiler can do eight at a time."""
    t = 1 / (1 + 0.5 * z)
    series = 0.0
    for coefficient in _TAIL:
        series = series * t + coefficient
    return t * series


@compiled(fastmath=_FAST, forceinline=True)
def _mass(low: float, high: float) -> float:
    """∫ exp(-z²) dz from low to high, over its integrand's largest value there and over √π/2."""
    nearest = min(max(0.0, low), high)
    below = _scaled_tail(abs(low)) * _decay(low * low - nearest * nearest)
    above = _scaled_tail(abs(high)) * _decay(high * high - nearest * nearest)
    return 2 - below - above if low < 0 < high else abs(below - above)


def _tail_series() -> tuple[float, ...]:
    def wanted(t: float) -> float:
        z = 2 / t - 2
        return exp(z * z) * erfc(z) / t

    series = np.polynomial.Chebyshev.interpolate(np.vectorize(wanted), 12, domain=[0.08, 1])
    return tuple(series.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


_TAIL = _tail_series()


@compiled(fastmath=_FAST)
def _level(spectrum: np.ndarray, baseline: np.ndarray, y: np.ndarray) -> None:
    """Fill y with the spectrum less its best baseline."""
    for i in range(y.size):
        y[i] = spectrum[i]
    for row in range(len(baseline)):
        amount = 0.0
        for i in range(y.size):
            amount += baseline[row, i] * y[i]
        for i in range(y.size):
            y[i] -= amount * baseline[row, i]


@compiled(fastmath=_FAST)
def _survey(
    lorentzian: bool, x: np.ndarray, y: np.ndarray, baseline: np.ndarray, tallest: float, fit: Any
) -> Any:
    """ln evidence by quadrature, and the best fit: a weak or unresolved line has several peaks."""
    evidence, start = _quadrature(lorentzian, x, y, baseline, tallest, fit)
    again = _fit(lorentzian, x, y, baseline, tallest, start)
    if again[1][0] < fit[1][0] - 4:
        evidence = _quadrature(lorentzian, x, y, baseline, tallest, again)[0]
    return evidence, again if again[1][0] < fit[1][0] else fit


@compiled(fastmath=_FAST)
def weigh(
    x: np.ndarray, spectra: np.ndarray, snr: np.ndarray, baseline: np.ndarray, method: int
) -> Any:
    """ln B for each row of `spectra`, and both fits' (h, c, w) as (rows, 2, 3)."""
    ln_b, fits, y = np.empty(snr.size), np.empty((snr.size, 2, 3)), np.empty(x.size)
    for row in range(snr.size):
        _level(spectra[row], baseline, y)
        tallest, start = TALLEST * snr[row], (snr[row], 0.0, 1.0)
        null = _fit(False, x, y, baseline, tallest, start)
        rival = _fit(True, x, y, baseline, tallest, start)
        null_evidence, null_valid = _laplace(null, tallest)
        rival_evidence, rival_valid = _laplace(rival, tallest)
        if method == _QUADRATURE or not (null_valid and rival_valid):
            null_evidence, null = _survey(False, x, y, baseline, tallest, null)
            rival_evidence, rival = _survey(True, x, y, baseline, tallest, rival)
        if method == _BIC:
            # The models have equally many parameters, so BIC's penalties cancel.
            null_evidence, rival_evidence = -null[1][0] / 2, -rival[1][0] / 2
        ln_b[row] = rival_evidence - null_evidence
        for i in range(3):
            fits[row, 0, i], fits[row, 1, i] = null[0][i], rival[0][i]
    return ln_b, fits
