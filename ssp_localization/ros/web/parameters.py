"""The web node's parameters."""

from dataclasses import dataclass

from ssp_localization.ros.parameters import MapParameters
from ssp_localization.web.settings import ServerSettings


@dataclass(frozen=True)
class WebParameters(MapParameters, ServerSettings):
    """The map is the one that the robots use."""
