"""Finding and tuning the radio that is in monitor mode, through `iw`."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ssp_localization.core.errors import SspError
from ssp_localization.sources.errors import SetupError
from ssp_localization.sources.iw import IW

_INTERFACE = re.compile(r"^phy#(\d+)|^\s+Interface (\S+)|^\s+type (\w+)", re.MULTILINE)
_CHANNEL = re.compile(r"^\s+\* (\d{4})(?:\.0)? MHz \[\d+\](?!.*disabled)", re.MULTILINE)


@dataclass(frozen=True)
class Radio:
    interface: str
    phy: str  # the number of its hardware
    timeout: float  # s for a call of iw

    async def frequencies(self) -> list[int]:
        """The MHz of all channels that it may listen on."""
        about = await IW.run(f"phy#{self.phy}", "info", timeout=self.timeout)
        return [int(megahertz) for megahertz in _CHANNEL.findall(about)]

    async def tune(self, frequency: int) -> None:
        await IW.run("dev", self.interface, "set", "freq", str(frequency), timeout=self.timeout)


async def find_radio(interface: str, timeout: float) -> Radio:
    """The named interface, or the first in monitor mode.

    We never switch the mode ourselves, since that would cut the link of the robot's own radio.
    """
    phy = name = ""
    for new_phy, new_name, mode in _INTERFACE.findall(await IW.run("dev", timeout=timeout)):
        phy, name = new_phy or phy, new_name or name
        if mode == "monitor" and interface in ("", name):
            return Radio(name, phy, timeout)
        if mode and interface == name:
            raise SetupError(f"{interface} is not in monitor mode; {_remedy(interface)}")
    if interface:
        raise SspError(f"{interface}: no such radio; set interface to one that `iw dev` lists")
    raise SetupError(f"no radio is in monitor mode; for a spare adapter, {_remedy('wlan1')}")


def _remedy(interface: str) -> str:
    return (
        f"run `sudo ip link set {interface} down && sudo iw dev {interface} set type monitor && "
        f"sudo ip link set {interface} up`"
    )
