"""Maps of format 2, as version 0.2.0 wrote them. Frozen: this states what those files mean."""

from dataclasses import asdict
from typing import Any

from ssp_localization.core.calibration import SensorCalibration

_RANGE_ERROR = 0.3  # m, which that version assumed of a scan with ranges
_SPREADS = 1.5  # standard deviations of the misfit in each unit of `fit_spread`, for safety


def upgraded(header: dict[str, Any]) -> dict[str, Any]:
    """The header of format 3. In both, `values` also holds the arrays."""
    calibration, origin = dict(header["calibration"]), dict(header["origin"])
    usual_fit, spread = calibration.pop("usual_fit", 0.0), calibration.pop("fit_spread", 0.0)
    errors = [calibration.get("mean_error", 2.0)]
    if header["model"] == "pooled":  # its misfit had another scale, so it counts as unmeasured
        spread = 0.0
        if "ranging.bssids" in header["values"]:
            kinds = {name.startswith("ble:") for name in header["values"]["bssids"]}
            errors = [*errors * len(kinds), min(errors[0], _RANGE_ERROR)]
    sensors = (
        SensorCalibration.extended([error], [-usual_fit], _SPREADS * spread) for error in errors
    )
    calibration["sensors"] = tuple(map(asdict, sensors))
    # An update added its drives to the surveys, so any map of several may have been updated.
    origin["updates"] = int(len(origin.get("surveys", ())) > 1)
    return header | {"calibration": calibration, "origin": origin}
