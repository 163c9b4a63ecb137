"""How fast a survey is stored, and what the drift check says: python -m benchmarks.survey"""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sites import SHORT_LIST, read_site
from ssp_localization.formats.survey_file import SurveyWriter
from ssp_localization.mapping.drift import find_drift
from ssp_localization.survey.recording.recorder import Recorder
from ssp_localization.survey.settings import RecordingSettings


def main() -> None:
    survey, _ = read_site("robot-corridor")
    with TemporaryDirectory(dir=".") as folder, SurveyWriter(Path(folder, "s")) as writer:
        recorder, started = Recorder(writer, RecordingSettings()), time.perf_counter()
        for sample in survey:
            recorder.record(sample.scan, lambda _, pose=sample.pose: pose, "map")
        writer.commit()
        rate = len(survey) / (time.perf_counter() - started)
        size = writer.path.stat().st_size / len(survey)
        print(f"storing: {rate:.0f} scans per second, {size:.0f} bytes per scan\n")
    for name in SHORT_LIST:
        for part, recording in zip(("survey", "runs"), read_site(name), strict=True):
            print(f"{name} {part}, true poses: {find_drift(recording)}")
            if recording.samples[0].odometry:
                samples = tuple(sample._replace(pose=sample.odometry) for sample in recording)
                print(f"{name} {part}, odometry: {find_drift(replace(recording, samples=samples))}")


if __name__ == "__main__":
    main()
