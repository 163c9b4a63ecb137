"""Writing a simulated site to a folder."""

from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.pose import NO_FLOOR
from ssp_localization.formats import occupancy
from ssp_localization.formats.bag import write_bag
from ssp_localization.formats.survey_file import write_survey
from ssp_localization.formats.table import write_table
from ssp_localization.simulation.protocols import Site
from ssp_localization.simulation.world import World

MAP_IMAGE, MAP_YAML = "map.pgm", "map.yaml"


def write_site(site: Site, folder: str | Path, *, bags: bool = False) -> list[Path]:
    """Give the paths of the survey, the run, the map and any bags. Nothing is overwritten."""
    folder = Path(folder)
    suffix, write = (
        (".csv.gz", write_table) if site.survey.scans[0].bssids else (".db", write_survey)
    )
    survey, run = folder / f"survey{suffix}", folder / f"runs{suffix}"
    bagged = {folder / "survey_bag": site.survey, folder / "run_bag": site.run} if bags else {}
    paths = [survey, run, folder / MAP_YAML, *bagged]
    for path in (*paths, folder / MAP_IMAGE):
        if path.exists():
            raise SspError(f"{path} exists and is never overwritten; name a new folder")
    for path, recording in bagged.items():  # first, since their library may be missing
        write_bag(recording, path)
    write(site.survey, survey)
    write(site.run, run)
    write_occupancy_map(folder)
    return paths


def write_occupancy_map(folder: Path) -> Path:
    """Save the building for map_server, and give the path of its YAML."""
    occupancy.write_occupancy_map(World().map_of(NO_FLOOR), folder / MAP_YAML)
    return folder / MAP_YAML
