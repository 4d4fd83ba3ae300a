"""DynamoDB units and S3 requests for each route, for each step of counting and for a sweep, on the real functions."""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from api import Client
from click_usage import SETTLING_SECONDS, Counting, access_log, deliver
from processes import TARGET, cpu_seconds, local_stack, peak_mib, print_table
from routes import Request, every_request, link
from usage import Usage, usage_of

PARTS = ["routes", "counting"]


def units_file(part: str) -> Path:
    return TARGET / f"capacity-{part}.json"


def measure_routes(admin: Client, control: Client) -> dict[str, Usage]:
    counted: dict[str, Usage] = {}

    def count(name: str, action: Callable[[], Any]) -> None:
        counted[name] = usage_of(control, action)

    def count_each(requests: list[Request]) -> None:
        for request in requests:
            # The first call fills the caches.
            request.prepare(admin)()
            count(request.name, request.prepare(admin))

    def settle() -> None:
        """Until the clicks are folded, the catalog holds every link, and the files that it replaced are gone."""
        for seconds in (SETTLING_SECONDS, 0, 0, 0):
            time.sleep(seconds)
            control.connection.close()
            control.ok("POST", "/due", b"catalog")
            control.ok("POST", "/jobs")
        admin.connection.close()

    codes = admin.seed(link(number) for number in range(5000))
    admin.ok("POST", "/api/v1/links", link(0) | {"alias": "busy"})
    pid = deliver(control, access_log(["busy"], 200_000, days=365))
    for links, lines in ((1, 100_000), (1000, 1000), (1000, 100_000), (1000, 1_000_000)):
        log, cpu, began = access_log(codes[:links], lines), cpu_seconds(pid), time.perf_counter()
        control.connection.close()
        count(f"A log of {lines:,} lines on {links:,} links", partial(deliver, control, log))
        print(
            f"{lines:,} lines on {links:,} links: {cpu_seconds(pid) - cpu:.2f} s of CPU, "
            f"{time.perf_counter() - began:.1f} s in all, peak {peak_mib(pid):.0f} MiB",
            flush=True,
        )

    settle()
    # So that its heartbeat is due, as it is each minute.
    time.sleep(56)
    admin.connection.close()
    control.connection.close()
    count("A run of the jobs, with nothing to do", lambda: control.ok("POST", "/jobs"))
    requests, scanning = every_request(admin)
    count_each([request for request in requests if "blocklist" not in request.route])
    # So that the sweep, which the blocklist's routes start, is all that its run has to do.
    settle()
    count_each([request for request in requests if "blocklist" in request.route])
    total = sum(1 for _ in admin.all_links("limit=1000&status=all"))
    count(f"One pass of a sweep over {total:,} links", lambda: control.ok("POST", "/jobs"))
    count_each(scanning)
    return counted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binaries", type=Path, help="a folder with `shortstop` and the functions; else debug builds")
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    for part in [options.only] if options.only else PARTS:
        with local_stack(options.binaries) as stack:
            clients = Client(stack["url"], stack["key"]), Client(stack["control"])
            counted = measure_routes(*clients) if part == "routes" else Counting(*clients).measure()
        figures = {name: astuple(usage) for name, usage in counted.items()}
        units_file(part).write_text(json.dumps(figures))
        rows = [[name, *(f"{each:,.1f}".removesuffix(".0") for each in row)] for name, row in figures.items()]
        s3 = ["GETs", "PUTs", "DELETEs", "Bytes read", "Bytes written"]
        print_table(["Work", "Calls", "Read units", "Write units", *s3], rows)


if __name__ == "__main__":
    main()
