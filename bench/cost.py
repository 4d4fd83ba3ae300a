"""The monthly AWS bill and quotas, from the units that `capacity` counted and simulated cache hit rates."""

import argparse
import heapq
import json
import math
import random
import re
from collections import OrderedDict
from itertools import accumulate
from pathlib import Path

from capacity import PARTS, units_file
from click_cost import Work, counting_work
from prices import CLOUDFRONT, EDGE_FUNCTION, GATEWAY, TABLE_GB_MONTH, invocation, requests
from processes import print_table
from traffic import MONTH, Traffic
from usage import Usage

# Dollars a month.
ALARM_METRIC, CUSTOM_METRIC, SECRET, DASHBOARD = 0.10, 0.30, 0.40, 3.00
# Web Risk: dollars for each look-up, past those that are free each month.
LOOK_UP, FREE_LOOK_UPS = 0.0005, 100_000

# Assumptions.
EDGES = 30
REDIRECT_SECONDS, CREATE_SECONDS = 0.005, 0.020
STORED_BYTES_FOR_EACH_LINK = 1_400  # claim, link and index entry, with DynamoDB's overhead
CREATING_INSTANCES = 3
# For one account and page, an instance asks about 20 queries an hour, and the page every 5 minutes.
CAMPAIGN_LOOK_UPS_AN_HOUR = 20 + 12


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


def print_idle_cost(jobs_run: Usage) -> None:
    template = (Path(__file__).parents[1] / "template.yaml").read_text()
    watched = len(re.findall(r"^ +Namespace: ", template, re.MULTILINE))
    own_metrics = template.count("Type: AWS::Logs::MetricFilter")
    secrets = template.count("Type: AWS::SecretsManager::Secret")
    parts = {
        f"Alarms, on {watched} metrics": watched * ALARM_METRIC,
        "The metric of counted logs": own_metrics * CUSTOM_METRIC,
        f"{secrets} secrets": secrets * SECRET,
        "The jobs function, once a minute": MONTH / 60 * Work(jobs_run, invocations=1).dollars,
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


def print_counting_parts(traffic: Traffic, counting: dict[str, Work]) -> None:
    rows = []
    for name, work in [*counting.items(), ("In all", sum(counting.values(), Work()))]:
        rows.append([name, *(f"${cost / traffic.rate * 1e6:.3f}" for cost in [*work.costs(), work.dollars])])
    print_table([traffic.name, "DynamoDB", "S3 requests", "S3 storage", "Lambda", "A million clicks"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", action="store_true", help="show the parts of counting for every row")
    options = parser.parse_args()
    if not all(units_file(part).exists() for part in PARTS):
        raise SystemExit("run `bench/run capacity` first")
    units = {name: Usage(*row) for part in PARTS for name, row in json.loads(units_file(part).read_text()).items()}

    for size, expected in ((100, 0.29), (1_000, 0.50), (10_000, 0.69)):
        hit_rate = lru_hit_rate(size)
        print(f"An LRU of {size:,} hits {hit_rate:.0%}")
        if abs(hit_rate - expected) > 0.015:
            raise SystemExit(f"the traffic model is off: expected {expected:.0%}")

    bills, quotas, itemised = [], [], []
    for traffic in (
        Traffic("Campaign: 1 million in 6 hours, 1 link", 1e6, 6 * 3600, 1),
        Traffic("Campaign: 1 million in 6 hours, 20 links", 1e6, 6 * 3600, 20),
        Traffic("Campaign: 1 million in 6 hours, a link each", 1e6, 6 * 3600, 1_000_000, is_zipf=False),
        Traffic("1 million a month, 10,000 links", 1e6, MONTH, 10_000, workspaces=100),
        Traffic("100 million a month, 1 million links", 1e8, MONTH, 1_000_000, workspaces=100),
        Traffic("Design load, 3 billion live links", 1e5 * MONTH, MONTH, 3_000_000_000, workspaces=100),
    ):
        instances = max(2, math.ceil(simulate(traffic, 2)[0] * REDIRECT_SECONDS * 3))
        misses, reads = simulate(traffic, instances)
        counting, creates = counting_work(traffic, units), traffic.creates
        counted = sum(counting.values(), Work())
        if options.parts or traffic.clicks == 1e8:
            itemised.append((traffic, counting))

        a_second = [
            traffic.rate * (CLOUDFRONT + EDGE_FUNCTION) / 1e6,
            misses * (GATEWAY / 1e6 + invocation(0.5, REDIRECT_SECONDS))
            + reads * requests(units["Redirect, not cached"]),
            counted.dollars,
            creates * ((CLOUDFRONT + EDGE_FUNCTION + GATEWAY) / 1e6 + invocation(1, CREATE_SECONDS))
            + creates * (requests(units["Create"]) + STORED_BYTES_FOR_EACH_LINK / 1e9 * TABLE_GB_MONTH),
        ]
        parts = [each * traffic.seconds for each in a_second]
        for_a_million = [each / traffic.clicks * 1e6 for each in (sum(parts[:3]), parts[2])]
        hit_rates = [f"{1 - misses / traffic.rate:.0%}", f"{1 - reads / misses:.0%}"]
        bills.append([traffic.name, *hit_rates, *(f"${part:,.2f}" for part in [*parts, sum(parts), *for_a_million])])
        used = units["Redirect, not cached"] * reads + units["Create"] * creates + counted.usage
        concurrency = misses * REDIRECT_SECONDS + creates * CREATE_SECONDS + counted.seconds
        needs = [traffic.rate + creates, misses + creates, concurrency, used.reads, used.writes]
        in_jobs = sum(work.seconds for name, work in counting.items() if name.startswith(("Fold", "Catalog")))
        quotas.append([traffic.name, *(f"{math.ceil(need):,}" for need in needs), f"{in_jobs:,.0%}"])
    print()
    costs = ["CloudFront", "Origin", "Counting", "Creates", "Total", "A million clicks", "Of that, counting"]
    print_table(["Traffic", "Edge hits", "Function hits", *costs], bills)
    for traffic, counting in itemised:
        print_counting_parts(traffic, counting)
    rates = ["CloudFront a second", "Gateway a second"]
    print_table(["On average", *rates, "Concurrency", "Reads", "Writes", "`jobs` is busy"], quotas)
    print_idle_cost(units["A run of the jobs, with nothing to do"])
    print_web_risk_cost()


if __name__ == "__main__":
    main()
