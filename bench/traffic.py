"""The clicks that the cost model prices."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

DAY = 86_400
MONTH = 30 * DAY
CLICKS_FOR_EACH_CREATE = 86.4  # the design load's ratio


@dataclass
class Traffic:
    name: str
    clicks: float
    seconds: float
    links: int
    workspaces: int = 1
    is_zipf: bool = True

    @property
    def rate(self) -> float:
        return self.clicks / self.seconds

    @property
    def creates(self) -> float:
        return self.rate / CLICKS_FOR_EACH_CREATE if self.seconds == MONTH else 0

    def clicked_in(self, seconds: float) -> float:
        """How many different links are clicked in that time."""
        return sum(count * -math.expm1(-rate * seconds) for count, rate in self.bands())

    def bands(self) -> Iterator[tuple[int, float]]:
        """Links of about the same popularity: how many, and each one's clicks a second."""
        if not self.is_zipf:
            yield self.links, self.rate / self.links
            return
        bands, low = [], 1
        while low <= self.links:
            high = min(self.links, int(low * 1.3))
            bands.append((high - low + 1, 2 / (low + high)))
            low = high + 1
        total = sum(count * weight for count, weight in bands)
        yield from ((count, self.rate * weight / total) for count, weight in bands)
