"""The survey node's parameters."""

from dataclasses import dataclass

from ssp_localization.core.settings import setting
from ssp_localization.ros.parameters import PoseParameters
from ssp_localization.survey.settings import RecordingSettings


@dataclass(frozen=True)
class SurveyParameters(PoseParameters, RecordingSettings):
    file: str = setting("site.survey", "The survey file; one that exists is resumed.")
    pose_topic: str = setting(
        "", "Take poses from this Odometry, PoseStamped or PoseWithCovarianceStamped, not from TF."
    )
    plan: str = setting("", "The waypoints from `ssp plan` to measure progress against.")
    drive: bool = setting(False, "Drive the plan through Nav2's waypoint follower.")
    review_period: float = setting(
        10.0, "Least time between reviews of the survey's quality; 0 for none.", unit="s", minimum=0
    )
    access_point: str = setting(
        "",
        "The BSSID whose heat map is drawn. By default, the one that is heard at the most places.",
    )
