"""The evaluator node's parameters."""

from dataclasses import dataclass

from ssp_localization.core.settings import setting
from ssp_localization.ros.parameters import MapParameters, PlayerParameters, PoseParameters


@dataclass(frozen=True)
class EvaluatorParameters(MapParameters, PlayerParameters, PoseParameters):
    output: str = setting("results", "The folder for metrics.json and report.html.")
    truth_topic: str = setting(
        "ground_truth", "An Odometry, PoseStamped or PoseWithCovarianceStamped topic, /tf, or none."
    )
    truth_frame: str = setting(
        "", "A frame of the truth that coincides with the poses' own, such as Gazebo's `world`."
    )
    map: str = setting(
        "",
        "The radio map. With it, the report also shows the results without a window and of k-NN.",
    )
    occupancy_map: str = setting("", "A map_server YAML file to draw the paths over.")
