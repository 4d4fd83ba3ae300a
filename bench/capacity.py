"""DynamoDB calls and capacity units for each route, for log processing and for a sweep, on the real functions."""

import argparse
import gzip
import json
import random
import time
from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from api import BROWSER, Client
from processes import TARGET, cpu_seconds, local_stack, peak_mib, print_table
from routes import Request, every_request, link

FIELDS = "#Fields: date time c-ip c-country cs-method x-host-header cs-uri-stem sc-status cs(Referer) cs(User-Agent)\n"
UNITS_FILE = TARGET / "capacity.json"
READS = {"Query", "BatchGetItem", "Scan"}


def access_log(codes: list[str], lines: int, days: int = 1) -> bytes:
    rng, agent = random.Random(1), BROWSER.replace(" ", "%20")
    dates = [str(date.today() - timedelta(days=ago + 1)) for ago in range(days)]
    rows = (
        f"{dates[n % days]}\t{rng.randrange(24) if days > 1 else 10:02}:{rng.randrange(60):02}:00\t192.0.2.1\t"
        f"{rng.choice(['DE', 'US', 'IN', 'BR'])}\tGET\t127.0.0.1\t/{codes[n % len(codes)]}\t302\t"
        f"https://site{rng.randrange(30)}.example/\t{agent}\n"
        for n in range(lines)
    )
    return gzip.compress((FIELDS + "".join(rows)).encode(), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binaries", type=Path, help="a folder with `shortstop` and the functions; else debug builds")
    counted: dict[str, list[float]] = {}
    with local_stack(parser.parse_args().binaries) as stack:
        admin, control = Client(stack["url"], stack["key"]), Client(stack["control"])

        def count(name: str, action: Callable[[], Any]) -> Any:
            control.ok("POST", "/calls")
            outcome = action()
            units: Counter[bool] = Counter()
            calls = control.ok("POST", "/calls").json()
            for operation, used in calls:
                units[operation in READS] += used
            counted[name] = [len(calls), units[True], units[False]]
            return outcome

        def deliver(log: bytes) -> int:
            outcome = control.ok("POST", "/log", log).json()
            if outcome["error"]:
                raise RuntimeError(outcome["error"])
            return int(outcome["processes"][0])

        codes = admin.seed(link(number) for number in range(5000))
        admin.ok("POST", "/api/v1/links", link(0) | {"alias": "busy"})
        pid = deliver(access_log(["busy"], 200_000, days=365))
        for links, lines in ((1, 100_000), (1000, 1000), (1000, 100_000), (1000, 1_000_000)):
            log, cpu, began = access_log(codes[:links], lines), cpu_seconds(pid), time.perf_counter()
            count(f"A log of {lines:,} lines on {links:,} links", partial(deliver, log))
            print(
                f"{lines:,} lines on {links:,} links: {cpu_seconds(pid) - cpu:.2f} s of CPU, "
                f"{time.perf_counter() - began:.1f} s in all, peak {peak_mib(pid):.0f} MiB"
            )

        def count_each(requests: list[Request]) -> None:
            for request in requests:
                # The first call fills the caches.
                request.prepare(admin)()
                count(request.name, request.prepare(admin))

        # Until the catalog holds every link, and the files that it replaced on the way are gone.
        for seconds in (63, 0, 181):
            time.sleep(seconds)
            control.connection.close()
            control.ok("POST", "/jobs")
        # So that its heartbeat is due, as it is each minute.
        time.sleep(56)
        admin.connection.close()
        count("A run of the jobs, with nothing to do", lambda: control.ok("POST", "/jobs"))
        requests, scanning = every_request(admin)
        count_each(requests)
        total = sum(1 for _ in admin.all_links("limit=1000&status=all"))
        count(f"One pass of a sweep over {total:,} links", lambda: control.ok("POST", "/jobs"))
        count_each(scanning)
    UNITS_FILE.write_text(json.dumps(counted))
    rows = [[name, *(f"{figure:,g}" for figure in figures)] for name, figures in counted.items()]
    print_table(["Work", "Calls", "Read units", "Write units"], rows)


if __name__ == "__main__":
    main()
