"""The monthly AWS bill and quotas, from the units that `capacity` counted and simulated cache hit rates."""

import argparse
import heapq
import json
import math
import random
import re
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from capacity import UNITS_FILE
from processes import print_table

# Dollars for a million, in us-east-1, as reported in late 2026.
CLOUDFRONT, EDGE_FUNCTION, GATEWAY, INVOCATION, READ_UNIT, WRITE_UNIT = 1.00, 0.10, 1.00, 0.20, 0.125, 0.625
GB_SECOND, GB_MONTH = 0.0000133334, 0.25
# Dollars a month.
ALARM_METRIC, CUSTOM_METRIC, SECRET, DASHBOARD = 0.10, 0.30, 0.40, 3.00
# Web Risk: dollars for each look-up, past those that are free each month.
LOOK_UP, FREE_LOOK_UPS = 0.0005, 100_000

# Assumptions.
EDGES = 30
REDIRECT_SECONDS, CREATE_SECONDS = 0.005, 0.020
LOG_FILES, LOG_SECONDS = 10, 300  # that many files in each such period
CLICKS_FOR_EACH_CREATE = 86.4  # the design load's ratio
STORED_BYTES_FOR_EACH_LINK = 1_400  # claim, link and index entry, with DynamoDB's overhead
MONTH = 30 * 86_400
CREATING_INSTANCES = 3
JOBS_SECONDS = 0.05  # with nothing to do
# For one account and page, an instance asks about 20 queries an hour, and the page every 5 minutes.
CAMPAIGN_LOOK_UPS_AN_HOUR = 20 + 12


@dataclass
class Traffic:
    name: str
    clicks: float
    seconds: float
    links: int
    is_zipf: bool = True

    @property
    def rate(self) -> float:
        return self.clicks / self.seconds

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


def simulate_link(rate: float, instances: int, rng: random.Random) -> tuple[float, float]:
    """Edge misses and store reads a second, for one link with Poisson clicks spread over the edges.

    Only misses are events: after an edge's copy runs out, its next click is one.
    """
    misses = [rng.expovariate(rate / EDGES) + rng.uniform(0, 60) for _ in range(EDGES)]
    heapq.heapify(misses)
    read_at: dict[int, float] = {}
    events, reads, began = 6_000, 0, misses[0]
    for _ in range(events):
        now, instance = misses[0], rng.randrange(instances)
        if now - read_at.get(instance, -math.inf) >= 30:
            read_at[instance] = now
            reads += 1
        lifetime = 60 - (now - read_at[instance])
        heapq.heapreplace(misses, now + lifetime + rng.expovariate(rate / EDGES))
    return events / (misses[0] - began), reads / (misses[0] - began)


def simulate(traffic: Traffic, instances: int) -> tuple[float, float]:
    rng = random.Random(1)
    bands = [(count, *simulate_link(rate, instances, rng)) for count, rate in traffic.bands()]
    misses = min(traffic.rate, sum(count * each for count, each, _ in bands))
    return misses, min(misses, sum(count * each for count, _, each in bands))


def lru_hit_rate(size: int) -> float:
    cache: OrderedDict[int, None] = OrderedDict()
    weights, hits = list(accumulate(1 / rank for rank in range(1, 100_001))), 0
    for link in random.Random(1).choices(range(100_000), cum_weights=weights, k=50_000):
        hits += link in cache
        cache[link] = None
        cache.move_to_end(link)
        if len(cache) > size:
            cache.popitem(last=False)
    return hits / 50_000


def dollars(reads: float, writes: float) -> float:
    return (reads * READ_UNIT + writes * WRITE_UNIT) / 1e6


def invocation(gigabytes: float, seconds: float) -> float:
    return INVOCATION / 1e6 + gigabytes * seconds * GB_SECOND


def print_idle_cost(jobs_run: tuple[float, float]) -> None:
    template = (Path(__file__).parents[1] / "template.yaml").read_text()
    watched = len(re.findall(r"^ +Namespace: ", template, re.MULTILINE))
    own_metrics = template.count("Type: AWS::Logs::MetricFilter")
    secrets = template.count("Type: AWS::SecretsManager::Secret")
    parts = {
        f"Alarms, on {watched} metrics": watched * ALARM_METRIC,
        "The metric of counted logs": own_metrics * CUSTOM_METRIC,
        f"{secrets} secrets": secrets * SECRET,
        "The jobs function, once a minute": MONTH / 60 * (invocation(0.5, JOBS_SECONDS) + dollars(*jobs_run)),
    }
    parts["In all"] = sum(parts.values())
    parts["With the dashboard"] = parts["In all"] + DASHBOARD
    print_table(["Idle", "A month"], [[name, f"${cost:.2f}"] for name, cost in parts.items()])


def print_web_risk_cost() -> None:
    def campaigns(count: int, hours: int) -> int:
        return min(1_000_000, count * hours * CREATING_INSTANCES * CAMPAIGN_LOOK_UPS_AN_HOUR)

    look_ups = {
        "One campaign, made in an hour": campaigns(1, 1),
        "One campaign, made all month": campaigns(1, MONTH // 3600),
        "1,000 campaigns, each made in an hour": campaigns(1_000, 1),
        "A million different pages": 1_000_000,
    }
    rows = [[name, f"{n:,}", f"${max(0, n - FREE_LOOK_UPS) * LOOK_UP:,.0f}"] for name, n in look_ups.items()]
    print_table(["A million new links in a month", "Look-ups", "Web Risk"], rows)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not UNITS_FILE.exists():
        raise SystemExit("run `bench/run capacity` first")
    units = {name: (reads, writes) for name, (_, reads, writes) in json.loads(UNITS_FILE.read_text()).items()}
    one, thousand = units["A log of 100,000 lines on 1 links"], units["A log of 1,000 lines on 1,000 links"]

    for size, expected in ((100, 0.29), (1_000, 0.50), (10_000, 0.69)):
        hit_rate = lru_hit_rate(size)
        print(f"An LRU of {size:,} hits {hit_rate:.0%}")
        if abs(hit_rate - expected) > 0.015:
            raise SystemExit(f"the traffic model is off: expected {expected:.0%}")

    bills, quotas = [], []
    for traffic in (
        Traffic("Campaign: 1 million in 6 hours, 1 link", 1e6, 6 * 3600, 1),
        Traffic("Campaign: 1 million in 6 hours, 20 links", 1e6, 6 * 3600, 20),
        Traffic("Campaign: 1 million in 6 hours, a link each", 1e6, 6 * 3600, 1_000_000, is_zipf=False),
        Traffic("1 million a month, 10,000 links", 1e6, MONTH, 10_000),
        Traffic("100 million a month, 1 million links", 1e8, MONTH, 1_000_000),
        Traffic("Design load, 3 billion live links", 1e5 * MONTH, MONTH, 3_000_000_000),
    ):
        instances = max(2, math.ceil(simulate(traffic, 2)[0] * REDIRECT_SECONDS * 3))
        misses, reads = simulate(traffic, instances)

        def in_files(rate: float) -> float:
            """How many files a second hold a click of something clicked at `rate`."""
            return -math.expm1(-rate * LOG_SECONDS / LOG_FILES) * LOG_FILES / LOG_SECONDS

        files, counted = in_files(traffic.rate), sum(count * in_files(rate) for count, rate in traffic.bands())
        creates = traffic.rate / CLICKS_FOR_EACH_CREATE if traffic.seconds == MONTH else 0
        a_second = [
            traffic.rate * (CLOUDFRONT + EDGE_FUNCTION) / 1e6,
            misses * (GATEWAY / 1e6 + invocation(0.5, REDIRECT_SECONDS))
            + reads * dollars(*units["Redirect, not cached"]),
            files * (dollars(*one) + invocation(1, 0.1)) + counted * (dollars(*thousand) / 1000 + 0.0002 * GB_SECOND),
            creates * ((CLOUDFRONT + EDGE_FUNCTION + GATEWAY) / 1e6 + invocation(1, CREATE_SECONDS))
            + creates * (dollars(*units["Create"]) + STORED_BYTES_FOR_EACH_LINK / 1e9 * GB_MONTH),
        ]
        parts = [each * traffic.seconds for each in a_second]
        for_a_million = sum(parts[:3]) / traffic.clicks * 1e6
        hit_rates = [f"{1 - misses / traffic.rate:.0%}", f"{1 - reads / misses:.0%}"]
        bills.append([traffic.name, *hit_rates, *(f"${part:,.2f}" for part in [*parts, sum(parts), for_a_million])])
        read_units = reads * units["Redirect, not cached"][0] + counted * thousand[0] / 1000
        write_units = creates * units["Create"][1] + counted * thousand[1] / 1000
        concurrency = misses * REDIRECT_SECONDS + creates * CREATE_SECONDS + counted * 0.0002
        needs = [traffic.rate + creates, misses + creates, concurrency, read_units, write_units]
        quotas.append([traffic.name, *(f"{math.ceil(need):,}" for need in needs)])
    print()
    costs = ["CloudFront", "Origin", "Counting", "Creates", "Total", "A million clicks"]
    print_table(["Traffic", "Edge hits", "Function hits", *costs], bills)
    print_table(["On average", "CloudFront a second", "Gateway a second", "Concurrency", "Reads", "Writes"], quotas)
    print_idle_cost(units["A run of the jobs, with nothing to do"])
    print_web_risk_cost()


if __name__ == "__main__":
    main()
