"""Where the scans of a later drive were taken, as far as a map can confirm it."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ssp_localization.core.arrays import Bools, Floats, Ints
from ssp_localization.core.estimate import Estimate
from ssp_localization.core.places import as_complex, as_pairs, with_floors_apart
from ssp_localization.core.pose import NO_FLOOR, Pose
from ssp_localization.core.recording import Recording, Sample
from ssp_localization.mapping.agreement import LIMIT, Fixes, agreeing, places_along
from ssp_localization.mapping.slam.solve import is_raw_odometry
from ssp_localization.models.radio_map import RadioMap
from ssp_localization.tracking.contract import same_place
from ssp_localization.tracking.localizer import locate
from ssp_localization.tracking.settings import LocalizerSettings

SAME_GROUND = 1.0  # m from a surveyed cell within which a track adds no new one
MAPPED = 3.0  # m from a surveyed cell within which the map should recognize a scan
LEAST_FIXES = 10  # `tracking` fixes that a drive needs to count as being on this site
VAGUEST = 2.0  # m of deviation in a placed scan, or the map's error if that is more
SOUND_WHEELS = 0.9  # the share of the scans whose odometry must agree, before it may add ground
LEAST_HEARD = 0.75  # of the usual number of access points; a receiver of one band hears about half

UNSOUND = "have no sound readings"
UNPLACED = "could not be placed on the map"


class Placed(NamedTuple):
    """What a drive offers a map."""

    samples: list[Sample]  # with the antenna's position and the map's floor
    deviations: Floats  # [sample], m; 0 at a pose of its own
    left_out: Counter[str]  # the number of other scans, by the reason for leaving them out
    wrong_poses: int  # how many of the drive's own poses contradict the scans
    fixes: list[Estimate]  # by Wi-Fi alone


class Placer:
    """Tries a drive's own poses, then its track with odometry, and then its track without."""

    def __init__(self, radio_map: RadioMap, settings: LocalizerSettings) -> None:
        self._map, self._settings, model = radio_map, settings, radio_map.model
        self._cells = KDTree(with_floors_apart(model.positions, model.floors))
        self._error = radio_map.calibration.error

    def place(self, drive: Recording) -> Placed:
        """For one run of one carrier."""
        drive = self._at_antenna(drive)
        is_sound = np.array([not sample.scan.fault() for sample in drive])
        estimates = self.located(drive, odometry=False)
        fixes = Fixes.of(estimates)
        positions, floors, deviations = self._on_track(drive, fixes)

        poses, pose_floors = as_complex(drive.positions), self._floors_of(drive, fixes)
        other_frame = self._map.frame and drive.frame and self._map.frame != drive.frame
        given = np.isfinite(poses) & (not other_frame and not is_raw_odometry(drive))
        posed = self._confirmed(poses, pose_floors, given, fixes)
        positions[posed], floors[posed], deviations[posed] = poses[posed], pose_floors[posed], 0

        # A drive must show that it belongs to this site, unless its poses are on a new floor.
        is_placed, matter = is_sound & (deviations <= max(VAGUEST, self._error)), UNPLACED
        if fixes.tracking.sum() < min(LEAST_FIXES, len(drive)):
            is_placed &= posed & ~np.isin(floors, self._map.model.floors)
            matter = "are in a drive that this map can hardly locate"
        elif (share := self._share_heard(drive, fixes)) < LEAST_HEARD:
            is_placed[:] = False
            matter = (
                f"are from a receiver that hears only {share:.0%} as many access points as the "
                "survey's; use one like that, or survey again"
            )
        samples = [
            drive.samples[row]._replace(
                pose=Pose(*as_pairs(positions[row]).tolist()), floor=int(floors[row])
            )
            for row in np.flatnonzero(is_placed)
        ]
        left_out = +Counter(
            {UNSOUND: int(np.sum(~is_sound)), matter: int(np.sum(is_sound & ~is_placed))}
        )
        wrong = int(np.sum(given & ~posed)) if samples else 0
        return Placed(samples, deviations[is_placed], left_out, wrong, estimates)

    def located(self, drive: Recording, odometry: bool) -> list[Estimate]:
        """The antenna's smoothed track. Walls would bias it, and a window must apply."""
        settings = LocalizerSettings(max_speed=self._settings.max_speed, odometry=odometry)
        return list(locate(replace(self._map, walls={}), drive, settings, smooth=True))

    def _at_antenna(self, drive: Recording) -> Recording:
        antenna = self._settings.antenna
        samples = (
            s._replace(
                pose=s.pose and s.pose.carrying(antenna),
                odometry=s.odometry and s.odometry.carrying(antenna),
            )
            for s in drive.at_base(antenna)
        )
        return replace(drive, samples=tuple(samples)) if any(antenna) else drive

    def _on_track(self, drive: Recording, fixes: Fixes) -> tuple[Floats, Ints, Floats]:
        """Positions, floors and deviations in metres. Only sound odometry can show new ground."""
        positions, floors = fixes.positions.copy(), fixes.floors.copy()
        deviations = np.where(fixes.tracking, np.sqrt(fixes.variances), np.inf)
        may_be_new = np.zeros(len(drive), bool)
        if self._settings.odometry and any(sample.odometry for sample in drive):
            estimates = self.located(drive, odometry=True)
            driven = Fixes.of(estimates)
            is_sure = np.array([bool(e.pose and np.isfinite(e.pose.yaw)) for e in estimates])
            used = self._confirmed(driven.positions, driven.floors, is_sure, fixes)
            if used.sum() >= SOUND_WHEELS * is_sure.sum():
                positions[used], floors[used] = driven.positions[used], driven.floors[used]
                deviations[used] = np.sqrt(driven.variances[used])
                may_be_new = used
        rows = np.flatnonzero(np.isfinite(deviations))
        gaps, nearest = self._nearest(positions[rows], floors[rows])
        is_near = ~may_be_new[rows] | (gaps < np.maximum(deviations[rows], SAME_GROUND))
        positions[rows[is_near]] = as_complex(self._map.model.positions[nearest[is_near]])
        return positions, floors, deviations

    def _floors_of(self, drive: Recording, fixes: Fixes) -> Ints:
        """The drive's own, if both it and the map have floors. Otherwise those of the fixes."""
        floors, rows = self._map.model.floors, np.flatnonzero(fixes.tracking)
        if floors[0] == NO_FLOOR or not len(rows):
            return np.where(
                (drive.floors == NO_FLOOR) | (floors[0] == NO_FLOOR), floors[0], drive.floors
            )
        latest = rows[(np.searchsorted(rows, np.arange(len(drive)), "right") - 1).clip(0)]
        return np.where(drive.floors == NO_FLOOR, fixes.floors[latest], drive.floors)

    def _confirmed(self, path: Floats, floors: Ints, given: Bools, fixes: Fixes) -> Bools:
        """Where a path agrees with the fixes by Wi-Fi alone.

        On mapped ground the scans must put the robot there. Elsewhere it is enough that they do
        not clearly put it on mapped ground.
        """
        rows, confirmed = np.flatnonzero(given), np.zeros(len(path), bool)
        if len(rows):
            path, floors, variances = path[rows], floors[rows], fixes.variances[rows]
            misses = fixes.positions[rows] - path
            fits = (abs(misses) ** 2 < LIMIT * variances) & (fixes.floors[rows] == floors)
            is_mapped = self._nearest(path, floors)[0] < MAPPED
            is_known = variances < same_place(self._error) ** 2
            is_sharp = fixes.tracking[rows] & (variances < self._error**2)
            objects = np.where(is_mapped, ~(fits & is_known), is_sharp & ~fits)
            confirmed[rows] = agreeing(
                places_along(path, floors), misses, variances, is_mapped, objects
            )
        return confirmed

    def _nearest(self, positions: Floats, floors: Ints) -> tuple[Floats, Ints]:
        return self._cells.query(with_floors_apart(as_pairs(positions), floors))

    def _share_heard(self, drive: Recording, fixes: Fixes) -> float:
        """A receiver of one band, or of the strongest few, would make the others seem gone."""
        model, rows = self._map.model, np.flatnonzero(fixes.tracking)
        nearest = self._nearest(fixes.positions[rows], fixes.floors[rows])[1]
        heard, expected = 0.0, 1e-9
        for row, cell in zip(rows.tolist(), nearest.tolist(), strict=True):
            if count := model.sizes(drive.samples[row].scan, cell):
                heard, expected = heard + count[0], expected + count[1]
        return heard / expected if heard else 1.0
