"""CSI logs and `iw` output. They stay in their formats, so they are only renamed and cut short."""

from pathlib import Path

from ssp_localization.datasets.tables import find

SPOTS = "CSI_IPS_2020-21/01_rawdata"
SAMPLES = "CSIKit/CSIKit/data"
IW = "jc/tests/fixtures/centos-7.7"
CAPTURES = {  # each with its source, and the bytes that are kept if not all
    "atheros.dat": ("csiread/material/atheros/dataset/ath_csi_1.dat", 20_000),
    "clock-wraps.dat": (f"{SPOTS}/d02/d02_p02_l07.dat", None),
    "cut-mid-record.dat": (f"{SPOTS}/d06/d06_p01_l03.dat", None),
    "esp32-csi-tool.csv": (f"{SAMPLES}/esp32/example_data.csv", 28_469),
    "example.dat": (f"{SAMPLES}/intel/example.dat", None),
    "example.mat": ("CSIKit/tests/matlab/intel/mats/example.mat", None),
    "longer-header.dat": (
        "WSR-Toolbox-Dataset/Dataset/2D-Displacement_raw_data/LOS_Set_A/"
        "0627_2D-multi-link_A_L1/csi_rx_2021-06-27_202550.dat",
        12_288,
    ),
    "nexmon-43455c0.pcap": (f"{SAMPLES}/nexmon/example_43455c0.pcap", 110_024),
    "nexmon-4366c0.pcap": (f"{SAMPLES}/nexmon/example_4366c0.pcap", 110_024),
    "noise-sometimes-absent.dat": ("CSIKit/CSIKit/visualization/example_dat/los_5.dat", None),
    "with-frame-records.dat": ("csiread/material/5300/dataset/sample_0x5_64_3000.dat", None),
}


def spots(sources: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in find(sources, f"{SPOTS}/d03/d03_p*_l*.dat")}


def captures(sources: Path) -> dict[str, bytes]:
    return {
        name: find(sources, path)[0].read_bytes()[:size] for name, (path, size) in CAPTURES.items()
    }


def iw_scans(sources: Path) -> dict[str, bytes]:
    return {
        f"iw-{name}.txt": find(sources, f"{IW}/iw-scan{number}.out")[0].read_bytes()
        for number, name in enumerate(("old", "cached"))
    }
