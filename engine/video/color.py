"""Converts HDR and wide-gamut video signals to 8-bit SDR with BT.709 (sRGB) primaries."""

from functools import cache

import cv2
import numpy as np

from engine.arrays import Array

# Code points of ITU-T H.273.
PQ, HLG = HDR_TRANSFERS = (16, 18)
UNSPECIFIED, BT2020_PRIMARIES, DISPLAY_P3_PRIMARIES = 2, 9, 12
# Linear RGB to linear BT.709 RGB.
GAMUT_MATRICES = {
    BT2020_PRIMARIES: np.array(
        [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
    ),
    DISPLAY_P3_PRIMARIES: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
}
# Reference white, by ITU-R BT.2408.
HLG_WHITE_SIGNAL, PQ_WHITE_NITS = 0.75, 203
SDR_GAMMA = 2.2
KNEE = 0.75  # of reference white; the tone curve is the identity below it


def needs_conversion(transfer: int, primaries: int) -> bool:
    return transfer in HDR_TRANSFERS or primaries in GAMUT_MATRICES


def convert_to_sdr(signal: Array, transfer: int, primaries: int) -> Array:
    """(H, W, 3) uint16 RGB to uint8. The tone curve is fixed, so both frames of a pair get the same one."""
    linear = _build_linearization_table(transfer)[signal]
    matrix = GAMUT_MATRICES.get(BT2020_PRIMARIES if primaries == UNSPECIFIED else primaries, np.eye(3))
    linear = np.maximum(cv2.transform(linear, matrix), 0)
    if transfer in HDR_TRANSFERS:
        # One factor for all channels preserves the hue of highlights.
        peak = np.maximum(np.maximum.reduce(cv2.split(linear)), KNEE)
        excess = (peak - KNEE) / (1 - KNEE)
        linear *= ((KNEE + (1 - KNEE) * excess / (1 + excess)) / peak)[..., None]
    return cv2.convertScaleAbs(cv2.pow(linear, 1 / SDR_GAMMA), alpha=255)


@cache
def _build_linearization_table(transfer: int) -> Array:
    """(65536,) float32: the linear light of each signal value, with reference white at 1."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == HLG:
        # The HLG system gamma is close to 1 at the luminance of an SDR display, so no OOTF is applied.
        linear = _invert_hlg_oetf(signal) / _invert_hlg_oetf(np.array(HLG_WHITE_SIGNAL))
    elif transfer == PQ:
        linear = _apply_pq_eotf(signal) / PQ_WHITE_NITS
    else:
        linear = signal**SDR_GAMMA
    return linear.astype(np.float32)


def _invert_hlg_oetf(signal: Array) -> Array:
    """ITU-R BT.2100, table 5."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)


def _apply_pq_eotf(signal: Array) -> Array:
    """ITU-R BT.2100, table 4. Returns nits."""
    m1, m2, c1, c2, c3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
    root = signal ** (1 / m2)
    return 10_000 * (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1)
