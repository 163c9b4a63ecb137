"""Signal strengths in a simulated building. The built-in one has the paper's 11 BSSIDs."""

import numpy as np

from ssp_localization.core.arrays import Floats, Ints
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.core.scan import RssiScan
from ssp_localization.simulation.building import ACCESS_POINTS
from ssp_localization.simulation.world import World


def _networks(access_points: int) -> tuple[Ints, Floats, tuple[str, ...]]:
    """Each BSSID's access point, frequency in MHz and name.

    Every access point sends at 2.4 GHz, and all but the last also at 5 GHz.
    """
    hosts = np.r_[:access_points, : access_points - 1]
    low = np.resize([2412.0, 2437, 2462], access_points)
    frequencies = np.r_[low, np.resize([5180, 5220, 5260, 5745, 5785], access_points - 1)]
    names = tuple(
        f"02:00:00:{(host + 1).to_bytes(2, 'big').hex(':')}:{24 if frequency < 3000 else 50}"
        for host, frequency in zip(hosts.tolist(), frequencies, strict=True)
    )
    return hosts, frequencies, names


HOSTS, FREQUENCIES, BSSIDS = _networks(len(ACCESS_POINTS))  # of the built-in building

TRANSMIT_POWER = 5.0  # dBm, less the antennas' losses
PATH_LOSS_EXPONENT = 2.4
CEILING = 2.0  # m above the receiver
WALL_LOSS = (3.0, 4.5)  # dB at 2.4 and at 5 GHz
FLOOR_LOSS, FLOOR_HEIGHT = 15.0, 3.5  # dB, m
SHADOWING, SHADOWING_LENGTH = 3.0, 3.0  # dB, m: furniture and doors
# Standing waves, which no survey resolves. Set once, so that Horus alone errs by the paper's 1.5 m.
RIPPLE, RIPPLE_LENGTH = 5.0, 0.1  # dB, m
RICIAN_K = 4.0  # fading from scan to scan: steady over scattered power
SENSITIVITY = -92.0  # dBm
DROPOUT = 0.01  # the share of audible beacons that a scan misses


class RandomField:
    """A Gaussian field for each BSSID whose correlation is exp(-d^2 / 2 length^2)."""

    WAVES = 100

    def __init__(
        self, deviation: float, length: float, rng: np.random.Generator, count: int = len(BSSIDS)
    ) -> None:
        self._amplitude = deviation * np.sqrt(2 / self.WAVES)
        self._wave_vectors = rng.normal(0, 1 / length, (count, 2, self.WAVES))
        self._phases = rng.uniform(0, 2 * np.pi, (count, 1, self.WAVES))

    def at(self, positions: Floats) -> Floats:
        """[position, BSSID] in dB."""
        waves = np.cos(positions @ self._wave_vectors + self._phases)
        return self._amplitude * waves.sum(axis=2).T


class Radio:
    """The seed fixes what stays the same from one visit of a place to the next."""

    def __init__(self, seed: int, world: World | None = None) -> None:
        rng, self.world = np.random.default_rng(seed), world or World()
        self._hosts, self._frequencies, self._bssids = _networks(len(self.world.access_points))
        self._shadowing = RandomField(SHADOWING, SHADOWING_LENGTH, rng, len(self._bssids))
        self._ripple = RandomField(RIPPLE, RIPPLE_LENGTH, rng, len(self._bssids))

    def mean_levels(self, positions: Floats, floor: int = NO_FLOOR) -> Floats:
        """[position, BSSID] in dBm, before fading."""
        senders = self.world.access_points[self._hosts]
        floors_up = self.world.access_point_floors[self._hosts] - floor
        height = CEILING + FLOOR_HEIGHT * floors_up
        distance = np.hypot(np.linalg.norm(positions[:, None] - senders, axis=2), height)
        first_metre = 20 * np.log10(self._frequencies) - 27.55  # Friis, with the frequency in MHz
        loss = first_metre + 10 * PATH_LOSS_EXPONENT * np.log10(distance)
        walls = self.world.walls_between(positions, floor)[:, self._hosts]
        loss += np.where(self._frequencies < 3000, *WALL_LOSS) * walls + FLOOR_LOSS * abs(floors_up)
        return TRANSMIT_POWER - loss + self._shadowing.at(positions) + self._ripple.at(positions)

    def scans(
        self, stamps: Floats, positions: Floats, rng: np.random.Generator, floor: int = NO_FLOOR
    ) -> list[RssiScan]:
        """One scan at each position, with fading, rounding and dropouts."""
        places, place_of = np.unique(positions, axis=0, return_inverse=True)
        levels = self.mean_levels(places, floor)[place_of.ravel()]
        real, imaginary = rng.normal(0, np.sqrt(0.5), (2, *levels.shape))
        power = ((np.sqrt(RICIAN_K) + real) ** 2 + imaginary**2) / (RICIAN_K + 1)
        levels = np.round(levels + 10 * np.log10(power))
        heard = (levels >= SENSITIVITY) & (rng.random(levels.shape) >= DROPOUT)
        names, frequencies = np.array(self._bssids, object), self._frequencies
        return [
            RssiScan(stamp, tuple(names[kept]), row[kept], frequencies[kept], device="simulated")
            for stamp, row, kept in zip(stamps.tolist(), levels, heard, strict=True)
        ]
