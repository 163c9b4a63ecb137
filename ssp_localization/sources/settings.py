"""What users can choose about a source, in `ssp scan` and in the bridge node alike."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path

from ssp_localization.core.errors import SspError
from ssp_localization.core.settings import Settings, setting
from ssp_localization.sources.selection import AddressFilter, parse_channels
from ssp_localization.sources.token import is_exposed

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class SourceSettings(Settings):
    file: str = setting("", "Read this saved output, capture or CSI log instead of a device.")
    device: str = setting(
        "", "The receiver's name in scans, or the carrier's if there are several sources."
    )
    max_age: float = setting(
        5.0, "Drop older readings, unless the sweep itself took longer.", unit="s", minimum=0.01
    )
    allow: tuple[str, ...] = setting((), "Keep only these BSSIDs and beacons; * matches anything.")
    deny: tuple[str, ...] = setting((), "Drop these BSSIDs and beacons; * matches anything.")
    channels: str = setting(
        "", "Use only these channels or frequencies in MHz, such as 1,6,11,5180."
    )
    interval: float = setting(
        1.0,
        "The least time between two sweeps. monitor and ble average their readings over it.",
        unit="s",
        minimum=0,
    )
    timeout: float = setting(
        20.0,
        "Give up on a sweep, or on a call of another program, after this time.",
        unit="s",
        minimum=0.1,
    )
    serial: str = setting(
        "", "adb: which phone, as `adb devices` lists it; esp32, ble: a board's port."
    )
    baud: int = setting(
        0, "esp32: the baud rate. 0 tries 115200 and 921600.", minimum=0, maximum=20_000_000
    )
    bluetooth: bool = setting(False, "esp32: also scan for Bluetooth beacons, between the sweeps.")
    interface: str = setting(
        "", "monitor, iw, nmcli, wpa, ble: which radio to use. By default, the first."
    )
    ranges: bool = setting(False, "iw: also measure ranges to access points that offer Wi-Fi RTT.")
    sweep: bool = setting(False, "wpa: start sweeps too, which may stall the link.")
    address: str = setting("127.0.0.1", "http, csitool, nexmon: the address to listen on.")
    port: int = setting(
        0,
        "http, csitool, nexmon: the port to listen on. 0 means 8005, 8090 and 5500, respectively.",
        minimum=0,
        maximum=65535,
    )
    token_file: str = setting(
        "",
        "http: the file with the token that senders on other computers must give. By default, "
        "$SSP_TOKEN is used.",
    )
    peers: tuple[str, ...] = setting(
        (),
        "csitool, nexmon: the addresses or networks that may send. Required unless address is a "
        "loopback address.",
    )
    follow: bool = setting(False, "Keep reading a CSI log while another program appends to it.")
    transport: str = setting(
        "tcp", "csitool: where packets come from without a file.", choices=("tcp", "netlink")
    )
    netlink_group: int = setting(
        26,
        "csitool: the driver's netlink group, which is 25 on old kernels.",
        minimum=1,
        maximum=255,
    )
    packets: int = setting(
        10, "The number of CSI packets per scan (the paper's H).", minimum=1, maximum=1000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        AddressFilter(self.allow, self.deny)
        parse_channels(self.channels)
        self.peer_networks()
        if not re.fullmatch(r"(\w[\w.-]*)?", self.interface):
            raise SspError(f"{self.interface!r} is no interface's name; `iw dev` lists them")

    @property
    def path(self) -> Path:
        return Path(self.file).expanduser()

    @property
    def replays(self) -> bool:
        """Whether the input is a finished file."""
        return bool(self.file) and not self.follow

    def peer_networks(self) -> list[Network]:
        try:
            return [ipaddress.ip_network(peer, strict=False) for peer in self.peers]
        except ValueError as error:
            raise SspError(f"peers: {error}; write 192.168.1.20 or 192.168.1.0/24") from error

    def admits_peer(self, address: str) -> bool:
        peer = ipaddress.ip_address(address)
        return not self.peers or any(peer in network for network in self.peer_networks())

    @property
    def exposed(self) -> bool:
        """Whether other computers can reach the address."""
        return is_exposed(self.address)
