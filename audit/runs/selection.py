"""What is asked about: whose cases, and which figures."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from audit.runs.periods import Period

# A provider's key holds its unit above this bit and its surgeon below.
UNIT_SHIFT = 32


class Level(StrEnum):
    REGISTRY = "registry"
    UNIT = "unit"
    SURGEON = "surgeon"
    POST = "post"  # One surgeon's work at one unit.


class Provider(NamedTuple):
    """The registry, a unit, a surgeon across units, or a surgeon at one unit. 0 stands for all."""

    unit: int = 0
    surgeon: int = 0

    @classmethod
    def of_key(cls, key: int) -> "Provider":
        return cls(*divmod(key, 1 << UNIT_SHIFT))

    @property
    def key(self) -> int:
        return self.unit << UNIT_SHIFT | self.surgeon

    @property
    def level(self) -> Level:
        if self.surgeon:
            return Level.POST if self.unit else Level.SURGEON
        return Level.UNIT if self.unit else Level.REGISTRY


@dataclass(frozen=True)
class Selection:
    endpoint: str
    model: str
    benchmark: str
    category: str = ""
    period: Period = Period()  # noqa: RUF009 (it is frozen)
