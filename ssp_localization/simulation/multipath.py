"""CSI in the building, as an Intel 5300 with three antennas would see it."""

import numpy as np
from numpy.typing import NDArray

from ssp_localization.core.arrays import Floats
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.scan import CsiScan, Link
from ssp_localization.simulation.building import ACCESS_POINTS, HEIGHT, WIDTH, walls_between
from ssp_localization.simulation.radio import BSSIDS
from ssp_localization.simulation.world import World

Complexes = NDArray[np.complex128]

LIGHT = 299_792_458.0  # m/s
CARRIER = 5.32e9  # Hz
SUBCARRIERS = np.r_[-28:-1:2, -1:28:2, 28]  # the 30 that 802.11n reports for 20 MHz
WAVE_NUMBERS = 2 * np.pi * (CARRIER + 312.5e3 * SUBCARRIERS) / LIGHT  # rad/m
ANTENNAS = np.outer([-1, 0, 1], [LIGHT / CARRIER / 2, 0])  # m, half a wavelength apart along x

SENDERS = (0, 2, 4)  # of the access points, in the order in which they are switched on
PACKETS = 10  # of each in a scan
SCATTERERS = 40
REFLECTION = 0.3  # of the amplitude
WALL_LOSS = 4.5  # dB
LEVEL_AT_ONE_METRE = -30.0  # dBm
NOISE = -92.0  # dBm
FLUTTER = 0.15  # how much each echo varies from packet to packet
TIMING_JITTER = 0.02  # rad a subcarrier: the slope that packet detection adds to the phase


class Multipath:
    """The direct ray and one echo from each of some fixed scatterers, placed by the seed."""

    def __init__(self, seed: int, transmitters: int = 1) -> None:
        rng = np.random.default_rng(seed)
        self.world, self._senders = World(), SENDERS[:transmitters]
        self._scatterers = rng.uniform((0, 0), (WIDTH, HEIGHT), (SCATTERERS, 2))
        self._gain = np.r_[1, REFLECTION * np.exp(2j * np.pi * rng.random(SCATTERERS))]

    def rays(self, position: Floats, sender: int = 0) -> Complexes:
        """[subcarrier, antenna, ray], in units of the noise's amplitude."""
        sources = np.vstack([ACCESS_POINTS[sender], self._scatterers])  # of each ray's last leg
        last_length = np.linalg.norm((position + ANTENNAS)[:, None] - sources, axis=2)
        length = np.linalg.norm(sources - sources[0], axis=1) + last_length
        walls = walls_between(np.array([sources[0], position]), sources).sum(axis=0)
        decibels = LEVEL_AT_ONE_METRE - NOISE - WALL_LOSS * walls
        amplitude = self._gain * 10 ** (decibels / 20) / np.maximum(length, 1.0)
        return amplitude * np.exp(-1j * WAVE_NUMBERS[:, None, None] * length)

    def scans(
        self, stamps: Floats, positions: Floats, rng: np.random.Generator, floor: int = NO_FLOOR
    ) -> list[CsiScan]:
        """One scan at each position. The building has a single floor."""
        return [
            CsiScan.from_links(stamp, [self._link(at, n, rng) for n in self._senders], "simulated")
            for stamp, at in zip(stamps.tolist(), positions, strict=True)
        ]

    def _link(self, position: Floats, sender: int, rng: np.random.Generator) -> Link:
        """A lone transmitter is unnamed, as in csitool's usual logs."""
        flutter = 1 + FLUTTER * _complex_normal(rng, (PACKETS, SCATTERERS + 1))
        flutter[:, 0] = 1
        channel = np.einsum("sar,pr->psa", self.rays(position, sender), flutter)
        channel += _complex_normal(rng, channel.shape)
        offset = rng.uniform(-np.pi, np.pi, (PACKETS, 1))
        slope = rng.normal(0, TIMING_JITTER, (PACKETS, 1))
        channel *= np.exp(1j * (offset + slope * SUBCARRIERS))[:, :, None]
        amplitude = np.abs(channel)
        rssi = np.round(NOISE + 10 * np.log10((amplitude**2).sum(axis=2).mean(axis=1)))
        phase = np.angle(channel).astype(np.float32)
        name = BSSIDS[len(ACCESS_POINTS) + sender] if len(self._senders) > 1 else ""
        return Link(amplitude.astype(np.float32), phase, rssi, name)


def _complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Complexes:
    real, imaginary = rng.normal(0, np.sqrt(0.5), (2, *shape))
    return real + 1j * imaginary
