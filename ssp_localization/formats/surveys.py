"""Writing a survey in the format that its name asks for."""

from pathlib import Path

from ssp_localization.core.recording import Recording
from ssp_localization.formats.exports import WRITERS, export
from ssp_localization.formats.survey_file import write_survey


def write_recording(recording: Recording, path: Path) -> None:
    """As `ssp export` would if it knows the name's ending, and otherwise as a survey file."""
    if path.name.lower().endswith(tuple(WRITERS)):
        export(recording, path)
    else:
        write_survey(recording, path)
