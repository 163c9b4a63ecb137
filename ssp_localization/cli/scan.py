"""`ssp scan`"""

import math
from functools import partial

import click

from ssp_localization.cli.options import settings_options
from ssp_localization.sources.settings import SourceSettings


@click.command("scan")
@click.argument("source", metavar="SOURCE")
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Stop after N lines.")
@click.option("--duration", type=click.FloatRange(min=0), metavar="S", help="Stop after S seconds.")
@settings_options(SourceSettings, "settings")
def command(
    source: str, count: int | None, duration: float | None, settings: SourceSettings
) -> None:
    """Check a source: print its fresh scans as JSON lines.

    \b
    monitor                 a Wi-Fi adapter in monitor mode, or a capture
    ble                     Bluetooth beacons
    adb, http               an Android phone, or any device that posts
    iw, nmcli, wpa          this computer's radio
    esp32                   a board on a serial port: sweeps, or CSI
    nexmon                  CSI of a Raspberry Pi
    csitool, atheros        CSI of an Intel 5300 or an Atheros card

    Several sources run together if listed, as in monitor,ble or iw:wlan1,ble:hci0.
    CSI is printed a line a packet. The rate of scans, the access points heard and any problem go
    to standard error. Ctrl-C ends it.
    """
    from ssp_localization.sources.printing import print_scans

    tell = partial(click.echo, err=True)
    print_scans(source, settings, click.echo, tell, count or math.inf, duration)
