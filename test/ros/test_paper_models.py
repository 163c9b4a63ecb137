import runpy

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from ssp_localization.msg import LocalizerStatus
from visualization_msgs.msg import MarkerArray

from ssp_localization.core.calibration import Calibration
from ssp_localization.formats.map_file import save_map
from ssp_localization.mapping.fit import fit
from ssp_localization.models.radio_map import Origin, RadioMap
from ssp_localization.models.registry import MODELS, PAPER_MODELS
from ssp_localization.models.settings import FitSettings
from ssp_localization.ros import convert
from ssp_localization.ros.node import LATCHED
from ssp_localization.simulation.protocols import csi_site, robot_site
from ssp_localization.tracking.localizer import Localizer


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_the_model_works_in_the_localizer_node(ros, tmp_path, name):
    site = robot_site() if MODELS[name].kind == "RSSI" else csi_site()
    radio_map = fit(site.survey.select(range(60)), name)
    save_map(radio_map, tmp_path / "site.map")
    assert_node_equals_offline(ros, tmp_path, radio_map, site.run.scans[0])


def test_another_packages_model_works_there_too(ros, plugin, plugin_folder, tmp_path):
    site, nearest = robot_site(), runpy.run_path(plugin_folder / "nearest.py")["Nearest"]
    model = nearest.fit(site.survey, FitSettings())
    radio_map = RadioMap(model, Calibration(), {}, "map", len(site.survey), Origin())
    save_map(radio_map, tmp_path / "site.map")
    assert_node_equals_offline(ros, tmp_path, radio_map, site.run.scans[0])


def assert_node_equals_offline(ros, tmp_path, radio_map, scan):
    poses = ros.collect(PoseWithCovarianceStamped, "wifi/pose")
    markers = ros.collect(MarkerArray, "localizer/markers")
    # Subscriptions are announced in order, so a status shows that the others are known too.
    statuses = ros.collect(LocalizerStatus, "localizer/status", LATCHED)
    ros.start("localizer", map=tmp_path / "site.map")
    publisher = ros.publisher(*convert.scan_topic(scan.kind))
    ros.wait(lambda: statuses)
    message = convert.scan_message(scan)
    publisher.publish(message)
    ros.wait(lambda: poses and markers)

    offline = Localizer(radio_map).update(convert.scan_from_message(message))
    np.testing.assert_allclose(convert.pose_from_message(poses[0])[:2], offline.pose[:2])
