"""What every kind of scan declares."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ssp_localization.core.arrays import Floats
from ssp_localization.core.errors import SspError
from ssp_localization.core.scan.access_points import AccessPoints, LinkKey

NewMessage = Callable[..., Any]  # builds one of our messages from its name and keyword fields
Rows = Iterable[Sequence[Any]]

FULL = "/full"  # follows a kind's topic in the name of the topic with its `full_message`


class Table(NamedTuple):
    """Where a survey file holds a part of its scans."""

    name: str
    columns: str  # after `scan`, in SQL
    order: str  # the column that orders one scan's rows


class Reading(NamedTuple):
    """One access point as heard in one scan. NaN means unknown."""

    bssid: str
    rssi: float  # dBm
    frequency: float = math.nan  # MHz
    age: float = math.nan  # s between its last sighting and the report


@dataclass(frozen=True, eq=False)
class Scan(ABC):
    """One fingerprint. A subclass adds its fields, `device` among them."""

    kind: ClassVar[str]
    default_model: ClassVar[str]
    topic: ClassVar[str]
    message: ClassVar[str]  # the name of its file in msg/; its fields never change
    full_message: ClassVar[str]  # the name of the message that also holds ranges or transmitters
    tables: ClassVar[tuple[Table, ...]]

    stamp: float  # s, the time of measurement

    if TYPE_CHECKING:

        @property
        def device(self) -> str: ...

        @property
        def bssids(self) -> tuple[str, ...]: ...

        @property
        def rssi(self) -> Floats: ...

    def check(self) -> None:
        """Raise unless the scan can be stored or located."""
        if not math.isfinite(self.stamp):
            raise SspError(f"the scan's stamp is {self.stamp}")

    def fault(self) -> str:
        """What `check` finds wrong; empty if the scan is sound."""
        try:
            self.check()
        except SspError as error:
            return str(error)
        return ""

    @property
    def carrier(self) -> str:
        """Who carries the receiver. The devices `wlan0@robot` and `ble@robot` share a carrier."""
        return self.device.rpartition("@")[2]

    def of_device(self, device: str) -> Scan:
        return replace(self, device=device)  # type: ignore[call-arg]

    def keeping(self, admits: Callable[[str], bool]) -> Scan:
        """With only the admitted access points."""
        return self

    def readings(self) -> list[Reading]:
        """The level of each access point that the scan names."""
        return []

    @property
    def shape(self) -> str:
        """In words, where scans of one kind can differ in it."""
        return ""

    @property
    def link_keys(self) -> tuple[LinkKey, ...]:
        return ()

    @classmethod
    def comparable(cls, scans: Sequence[Any]) -> list[Scan | None]:
        """What one model can learn from in each of a survey's sound scans; None for nothing."""
        return list(scans)

    @property
    def duration(self) -> float:
        """Seconds from its first sighting to its last, or 0 if that is unknown."""
        return 0.0

    @abstractmethod
    def vector(self, access_points: AccessPoints) -> Floats:
        """The scan as the features of a k-NN; 0 stands for silence."""

    @property
    @abstractmethod
    def needs_full_message(self) -> bool:
        """Whether `message` would lose a part of it."""

    def as_message(self, new: NewMessage, header: Any, full: bool = False) -> Any:
        name = self.full_message if full else self.message
        fields = self.full_message_fields(new) if full else self.message_fields(new)
        return new(name, header=header, device=self.device, **fields)

    @abstractmethod
    def message_fields(self, new: NewMessage) -> dict[str, Any]:
        """The fields of its message, apart from `header` and `device`."""

    @abstractmethod
    def full_message_fields(self, new: NewMessage) -> dict[str, Any]:
        """Likewise for its `full_message`."""

    @classmethod
    @abstractmethod
    def from_message(cls, stamp: float, message: Any) -> Scan:
        """From either message, rclpy's or a bag's. `check` says whether the result is sound."""

    @abstractmethod
    def rows(self) -> tuple[Rows, ...]:
        """Its rows in each of `tables`."""

    @classmethod
    @abstractmethod
    def from_rows(cls, stamp: float, device: str, *tables: Rows) -> Scan:
        """The reverse of `rows`; NaN comes back as None."""

    def printed(self) -> dict[str, Any]:
        """The fields of its line in `ssp scan`; none if its packets are printed instead."""
        return {}

    def cells(self) -> dict[str, float]:
        """Its row of a scan table, by column."""
        raise SspError(f"{self.kind} does not fit the cells of a table")
