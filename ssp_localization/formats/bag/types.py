"""The message types that we read from bags and write to them."""

from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ssp_localization.core.scan import KINDS

OURS = "ssp_localization/msg/"
SCANS = [OURS + name for kind in KINDS.values() for name in (kind.message, kind.full_message)]
ODOMETRY = "nav_msgs/msg/Odometry"
POSE = "geometry_msgs/msg/PoseStamped"
POSE_WITH_COVARIANCE = "geometry_msgs/msg/PoseWithCovarianceStamped"
TF = "tf2_msgs/msg/TFMessage"

# Humble's bags embed no definitions, and msg/ lies elsewhere in each kind of installation.
# A test holds these texts equal to the files.
DEFINITIONS = {
    OURS + "Reading": """
        string bssid
        float32 rssi
        float32 frequency
        float32 age
    """,
    OURS + "RssiScan": """
        std_msgs/Header header
        string device
        Reading[] readings
    """,
    OURS + "CsiFrame": """
        std_msgs/Header header
        string device
        uint16 subcarriers
        uint8 antennas
        float32[] rssi
        float32[] amplitude
        float32[] phase
    """,
    OURS + "RttRange": """
        string bssid
        float32 distance
    """,
    OURS + "RangedScan": """
        std_msgs/Header header
        string device
        Reading[] readings
        RttRange[] ranges
    """,
    OURS + "CsiLink": """
        string transmitter
        uint16 subcarriers
        uint8 antennas
        float32[] rssi
        float32[] amplitude
        float32[] phase
    """,
    OURS + "CsiLinks": """
        std_msgs/Header header
        string device
        CsiLink[] links
    """,
}


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store
