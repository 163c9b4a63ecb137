"""The web node's parameters."""

from dataclasses import dataclass

from ssp_localization.core.settings import setting
from ssp_localization.web.settings import ServerSettings


@dataclass(frozen=True)
class WebParameters(ServerSettings):
    map: str = setting("", "The radio map that the robots use.")
    site: str = setting("", "The site file; empty takes the one beside the map.")
