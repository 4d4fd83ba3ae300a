"""What counting costs on AWS: how often each measured step happens under some traffic."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from prices import GB_SECOND, INVOCATION, S3_GB_MONTH, s3_requests, table_requests
from traffic import DAY, MONTH, Traffic
from usage import Usage

# The service's own figures.
RUN_EVERY, REST_FOR_A_LOG, LONGEST_REST = 60, 15, 1_800
ROWS_IN_A_FOLD, ROWS_IN_A_SEGMENT, SMALL_FILE, CLICKS_IN_A_LOG = 1 << 20, 1 << 21, 1_024, 3e9
UPDATE_AFTER, ROWS_IN_A_PART, SMALL_PART = 2_000, 1 << 17, 2_048
RAW_LOG_MONTHS, REPLACED_MONTHS, RETENTION_MONTHS = 7 / 30, 36 / 30, 24

# Assumptions.
LOG_FILE_EVERY = 30
# Seconds, as if no two calls overlapped.
TABLE_CALL, S3_GET_CALL, S3_PUT_CALL, S3_DELETE_CALL = 0.010, 0.025, 0.040, 0.025
CPU_FOR_A_LINE, CPU_FOR_A_ROW = 5e-6, 1e-6
RAW_LINE_BYTES, CLICK_BYTES, TOTAL_BYTES = 100, 12, 16
# A manifest's bytes for each file that it names, and how many those that were measured name.
LISTED_BYTES, MEASURED_FILES = 200, 4


@dataclass(frozen=True)
class Work:
    """Of a function with 1 GB."""

    usage: Usage = field(default_factory=Usage)
    cpu: float = 0
    byte_months: float = 0
    invocations: float = 0
    # CloudFront's PUTs, which the bucket's owner pays for.
    deliveries: float = 0

    def __add__(self, other: "Work") -> "Work":
        return Work(
            self.usage + other.usage,
            self.cpu + other.cpu,
            self.byte_months + other.byte_months,
            self.invocations + other.invocations,
            self.deliveries + other.deliveries,
        )

    @property
    def seconds(self) -> float:
        used = self.usage
        in_s3 = used.gets * S3_GET_CALL + used.puts * S3_PUT_CALL + used.deletes * S3_DELETE_CALL
        return self.cpu + used.calls * TABLE_CALL + in_s3

    def costs(self) -> list[float]:
        """Of DynamoDB, S3's requests, S3's storage and Lambda."""
        in_lambda = self.invocations * INVOCATION / 1e6 + self.seconds * GB_SECOND
        in_s3 = s3_requests(self.usage + Usage(puts=self.deliveries))
        return [table_requests(self.usage), in_s3, self.byte_months / 1e9 * S3_GB_MONTH, in_lambda]

    @property
    def dollars(self) -> float:
        return sum(self.costs())


def chance_of_any(expected: float) -> float:
    return -math.expm1(-expected)


def fold_period(traffic: Traffic) -> float:
    """A fold rests for each log that it wrote, and a longer rest finds clicks for more logs. A backlog never rests."""
    period: float = LONGEST_REST
    for _ in range(100):
        logs = traffic.workspaces * chance_of_any(traffic.rate * period / traffic.workspaces)
        period = min(LONGEST_REST, max(RUN_EVERY, REST_FOR_A_LOG * logs))
    return min(period, max(LOG_FILE_EVERY, ROWS_IN_A_FOLD / traffic.rate))


def merging(rows_of: Callable[[int], float], steps: int, ratio: float, small: int, most: float) -> tuple[float, float]:
    """The mean count of files, and of rows written, as each step's file takes in the newest that are not much larger.

    `rows_of` gives the rows of a file that holds so many steps.
    """
    files: list[int] = []
    kept, written = 0, 0.0
    for _ in range(steps):
        held, rows = 1, rows_of(1)
        while files and rows_of(files[-1]) <= max(small, rows * ratio) and rows + rows_of(files[-1]) <= most:
            rows += rows_of(files[-1])
            held += files.pop()
        files.append(held)
        kept, written = kept + len(files), written + rows_of(held)
    return kept / steps, written / steps


def catalog_parts(traffic: Traffic) -> float:
    links = traffic.links / traffic.workspaces
    if not traffic.creates:
        return math.ceil(links / ROWS_IN_A_PART)
    full, step = links // ROWS_IN_A_PART, 100
    steps = math.ceil(min(links, ROWS_IN_A_PART) / step)
    return full + merging(lambda held: held * step, steps, 2, SMALL_PART, ROWS_IN_A_PART)[0]


def counting_work(traffic: Traffic, units: dict[str, Usage]) -> dict[str, Work]:
    """For each second of the traffic. Storage is charged at once for as long as it will last."""
    rate, workspaces, period = traffic.rate, traffic.workspaces, fold_period(traffic)
    entries = chance_of_any(rate * LOG_FILE_EVERY) / LOG_FILE_EVERY
    claims = traffic.clicked_in(LOG_FILE_EVERY) / LOG_FILE_EVERY
    folds = chance_of_any(rate * period) / period
    logs = workspaces * chance_of_any(rate * period / workspaces) / period
    clicked = traffic.clicked_in(period) / period
    daily = workspaces / DAY

    # The logs are those of a campaign, or else of a first year, whose manifests and merges outgrow the measured ones.
    age = traffic.seconds if traffic.seconds < MONTH else min(365 * DAY, CLICKS_IN_A_LOG * workspaces / rate)
    between = workspaces / logs
    steps = round(age / between)
    segments, segment_rows = merging(lambda held: held * rate / logs, steps, 1.5, SMALL_FILE, ROWS_IN_A_SEGMENT)
    links_in = cache(lambda held: traffic.clicked_in(held * between) / workspaces)
    totals, total_rows = merging(links_in, steps, 1.5, SMALL_FILE, math.inf)
    further_bytes = max(0, segments + totals - MEASURED_FILES) * LISTED_BYTES
    # A transaction pays double, and a large file takes a second request.
    aged = Usage(reads=further_bytes / 4096, writes=2 * further_bytes / 1024, gets=totals)
    replaced_bytes = units["A fold: a workspace"].bytes_put + segment_rows * CLICK_BYTES + total_rows * TOTAL_BYTES

    updates = min(logs, clicked / UPDATE_AFTER + daily, workspaces / RUN_EVERY)
    second_looks = min(updates, workspaces / RUN_EVERY - updates)
    further_parts = min(catalog_parts(traffic), clicked / updates) - 1
    update, new_links = units["A catalog's update"], units["An update: taking in new links"]
    late_links = chance_of_any(traffic.creates * RUN_EVERY / workspaces)

    intake = units["A log"] * entries
    return {
        "CloudFront's log files": Work(byte_months=rate * RAW_LINE_BYTES * RAW_LOG_MONTHS, deliveries=entries),
        "Reading each log into the journal": Work(
            intake, rate * CPU_FOR_A_LINE, (intake.bytes_put + rate * CLICK_BYTES) * REPLACED_MONTHS, entries
        ),
        "Reading its links' claims": Work(units["A log: 1,000 distinct links"] * (claims / 1000)),
        "Folds: the journal": Work(units["A fold"] * folds + units["A fold: a journal entry"] * entries),
        # Once a day, the retention rewrites a segment.
        "Folds: each workspace's files and manifest": Work(
            (units["A fold: a workspace"] + aged) * (logs + daily),
            logs * (segment_rows + total_rows) * CPU_FOR_A_ROW,
            logs * replaced_bytes * REPLACED_MONTHS + rate * CLICK_BYTES * RETENTION_MONTHS,
        ),
        "Folds: notes of clicked links": Work(units["A fold: 1,000 clicked links"] * (clicked / 1000)),
        "Catalogs: reading and removing notes": Work(
            units["An update: 1,000 clicked links"] * (clicked / 1000)
            + units["An update: a further note"] * (logs - updates)
        ),
        "Catalogs: updates": Work(
            (update + units["An update: a further part"] * further_parts) * updates
            + new_links * (updates * chance_of_any(traffic.creates / updates)),
            updates * traffic.links / workspaces * CPU_FOR_A_ROW,
        ),
        "Catalogs: second looks": Work(
            (units["An update: the second look"] + (update + new_links) * late_links) * second_looks
        ),
    }
