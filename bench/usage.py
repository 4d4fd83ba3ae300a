"""What the functions use of DynamoDB and S3, as the local stack records it."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

from api import Client

READS = {"GetItem", "Query", "BatchGetItem", "Scan"}


@dataclass(frozen=True)
class Usage:
    calls: float = 0
    reads: float = 0
    writes: float = 0
    gets: float = 0
    puts: float = 0
    deletes: float = 0
    bytes_got: float = 0
    bytes_put: float = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(own + theirs for own, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Usage") -> "Usage":
        return self + other * -1

    def __mul__(self, factor: float) -> "Usage":
        return Usage(*(figure * factor for figure in astuple(self)))

    def __truediv__(self, divisor: float) -> "Usage":
        return self * (1 / divisor)


def usage_of(control: Client, action: Callable[[], Any]) -> Usage:
    control.ok("POST", "/calls")
    control.ok("POST", "/s3")
    action()
    calls, requests = control.ok("POST", "/calls").json(), control.ok("POST", "/s3").json()
    gets, puts, deletes = (
        [request["bytes"] for request in requests if request["action"] == f"s3:{verb}Object"]
        for verb in ("Get", "Put", "Delete")
    )
    reads = sum(units for operation, units in calls if operation in READS)
    writes = sum(units for operation, units in calls if operation not in READS)
    return Usage(len(calls), reads, writes, len(gets), len(puts), len(deletes), sum(gets), sum(puts))
