"""What users can choose when fitting a map."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ssp_localization.core.errors import SspError
from ssp_localization.core.settings import Settings, setting

_MODEL_OPTION = re.compile(r"([^.=]+)\.([^=]+)=(.*)")


@dataclass(frozen=True)
class FitSettings(Settings):
    spacing: float = setting(
        1.0,
        "Width of the squares whose RSSI scans form one reference point.",
        unit="m",
        minimum=0.01,
    )
    csi_spacing: float = setting(
        0.1, "The same for CSI, which changes within a wavelength.", unit="m", minimum=0.001
    )
    min_deviation: float = setting(
        4.0,
        "The smallest standard deviation of a level in horus, dgd, lognormal and gp.",
        unit="dB",
        minimum=0.1,
        maximum=100,
    )
    kernel: str = setting(
        "gaussian",
        "Shape of the kernel model's Parzen window.",
        choices=("gaussian", "epanechnikov", "logistic"),
    )
    bandwidth: float = setting(
        4.0, "Standard deviation of that window.", unit="dB", minimum=0.1, maximum=100
    )
    bin_width: float = setting(
        10.0, "Width of the histogram model's bins.", unit="dB", minimum=0.1, maximum=100
    )
    cluster: bool = setting(
        False, "Let horus score only the points that heard the scan's strongest access point."
    )
    gp_search: str = setting(
        "gradient", "How gp finds its hyper-parameters.", choices=("gradient", "firefly")
    )
    pearson_prior: bool = setting(
        False, "Weight fila's points by their correlation with the scan's amplitudes."
    )
    angle_weight: float = setting(
        0.5,
        "The share of arrival angles in biloc's likelihood; 0 uses amplitude alone.",
        minimum=0,
        maximum=1,
    )
    allow: tuple[str, ...] = setting((), "Use only these BSSIDs; * matches anything.")
    deny: tuple[str, ...] = setting((), "Leave out these BSSIDs; * matches anything.")
    model_option: tuple[str, ...] = setting(
        (), "MODEL.NAME=VALUE: an option of a model that another package adds."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for option in self.model_option:
            if not _MODEL_OPTION.fullmatch(option):
                raise SspError(f"a model's option has the form MODEL.NAME=VALUE, not {option!r}")

    def model_options(self) -> dict[str, dict[str, str]]:
        """The texts of `model_option`, by model and name."""
        options = defaultdict[str, dict[str, str]](dict)
        for match in filter(None, map(_MODEL_OPTION.fullmatch, self.model_option)):
            options[match[1].lower()][match[2].replace("-", "_")] = match[3]
        return dict(options)
