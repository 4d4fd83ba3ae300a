"""Searching and changing a workspace of very many links on `serve`."""

import argparse
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import quote

from api import Client, chunks
from load import wrk
from processes import peak_mib, print_table, scratch, serve

WORDS = [
    "spring",
    "summer",
    "winter",
    "sale",
    "offer",
    "menu",
    "café",
    "größe",
    "東京",
    "продажа",
    "guide",
    "event",
    "ticket",
    "report",
    "news",
    "video",
]
SEARCHES = [
    "links?",
    "links?q=needle",
    "links?q=e",
    f"links?q={quote('CAFÉ')}",
    f"links?q={quote('продажа')}+sale+utm&sort=clicks",
    "links?near=abcdefg",
    "links?tag=campaign-7&clicked=false",
    "links?tag=tenth&tag=sms&tag_match=any&sort=expires&order=asc",
    "links?host=*.shop12.example&status=active",
    "links?metadata=customer:c-77",
    "links?created_to=2025-01-01&created_by=me&untagged=true",
    "links?sort=clicks",
    "links?sort=last_clicked",
    "links?sort=code&order=asc",
    "links?limit=1000",
    "links?all_workspaces=true&q=shop12.example",
    "tags?",
]


def row(number: int, rng: random.Random) -> dict[str, Any]:
    """As an import brings them: dated, most with clicks, and every tenth tagged `tenth`."""
    path = "/".join(rng.choices(WORDS, k=rng.randint(1, 3)))
    query = rng.choice(["", "?utm_source=sms&utm_campaign=winter", f"?id={rng.getrandbits(64):x}"])
    tags = [f"campaign-{rng.randrange(500)}", rng.choice(["sms", "print", "mail"])][: rng.randint(0, 2)]
    link = {
        "url": f"https://www.shop{int(rng.paretovariate(0.5)) % 5000}.example/{path}/{number}{query}",
        "tags": tags + ["tenth"] * (number % 10 == 0),
        "created_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + rng.randrange(90_000_000))),
        "clicks": int(rng.paretovariate(0.8)) - 1,
        "expires_at": rng.choice([None, f"2099-{rng.randint(1, 12):02}-01"]),
    }
    if number % 3 == 0:
        link["title"] = "The needle" if number == 3 else " ".join(rng.choices(WORDS, k=4)).title()
    if number % 4 == 1:
        link["metadata"] = {"customer": f"c-{number}"}
    return link


def total(admin: Client, query: str = "") -> int | None:
    found: int | None = admin.ok("GET", f"/api/v1/links?limit=1&{query}").json()["total"]
    return found


def fill(admin: Client, links: int) -> None:
    while (present := total(admin)) is None:
        time.sleep(1)
    began, rng = time.perf_counter(), random.Random(present)
    for batch in chunks(range(present, links), 1000):
        admin.ok("POST", "/api/v1/import", {"links": [row(number, rng) for number in batch]})
    if present < links:
        print(f"Imported {links - present:,} links in {time.perf_counter() - began:.0f} s.", flush=True)
        # For the last update of the catalog.
        time.sleep(12)


def milliseconds(admin: Client, path: str) -> float:
    began = time.perf_counter()
    admin.ok("GET", f"/api/v1/{path}")
    return (time.perf_counter() - began) * 1000


def searches(data: Path, rounds: int) -> None:
    cold = []
    for path in SEARCHES:
        with serve(data) as server:
            cold.append(milliseconds(server.admin(), path))
    with serve(data) as server:
        admin, rows = server.admin(), []
        times = [[milliseconds(admin, path) for path in SEARCHES] for _ in range(rounds + 1)][1:]
        for path, first, warm in zip(SEARCHES, cold, zip(*times, strict=True), strict=True):
            matches = admin.ok("GET", f"/api/v1/{path}").json().get("total")
            rows.append([path, f"{matches or 0:,}", f"{first:.0f}", f"{median(warm):.0f}", f"{max(warm):.0f}"])
        print_table(["Request", "Matches", "First after a start, ms", "Median", "Slowest"], rows)
        print(f"Peak memory {peak_mib(server.pid):.0f} MiB.\n", flush=True)


def finish(admin: Client, path: str, body: Any) -> tuple[Any, float]:
    began = time.perf_counter()
    job = admin.ok("POST", f"/api/v1/{path}", body).json()
    while job["status"] == "running":
        time.sleep(0.05)
        job = admin.ok("GET", f"/api/v1/jobs/{job['id']}").json()
    if job["changed"] != job["total"]:
        raise RuntimeError(f"the job did not change every link: {job}")
    return job, time.perf_counter() - began


@contextmanager
def repeating(work: Callable[[], Any]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def changes(data: Path, links: int, seconds: int) -> None:
    # 100,000 links, scattered over the store.
    until = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + 90_000_000 * 1_000_000 // links))
    chosen = {"tag": "tenth", "created_to": until}
    request = {"filter": chosen, "change": {"add_tags": ["changed"], "expires_at": "2100-01-01"}}
    with serve(data) as server:
        admin = server.admin()

        def change_and_undo() -> str:
            job, took = finish(server.admin(), "bulk", request)
            undone = finish(server.admin(), f"jobs/{job['id']}/undo", None)[1]
            return f"{job['total']:,} links changed in {took:.1f} s, and put back in {undone:.1f} s."

        for _ in range(3):
            print(change_and_undo(), flush=True)
        paths = [f"/{link['code']}" for link in admin.ok("GET", "/api/v1/links?limit=1000").json()["links"]]
        searcher, rows = server.admin(), []
        meanwhile: dict[str, Callable[[], Any]] = {
            "Nothing": lambda: time.sleep(0.1),
            "Searches, one after another": lambda: [milliseconds(searcher, path) for path in SEARCHES],
            "A bulk change": change_and_undo,
        }
        for name, work in meanwhile.items():
            with repeating(work):
                runs = [wrk(server.url, paths, seconds) for _ in range(3)]
            p99 = sorted(run.p99_ms for run in runs)
            rows.append([name, f"{median(run.per_second for run in runs):,.0f}", f"{p99[0]:.1f} to {p99[2]:.1f}"])
        print_table(["Meanwhile", "Redirects a second", "p99, ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--only", choices=["searches", "changes"])
    parser.add_argument("--data", type=Path, help="keep the links here, to skip making them next time")
    options = parser.parse_args()
    with scratch() as folder:
        data = options.data or folder
        with serve(data) as server:
            fill(server.admin(), options.links)
        if options.only != "changes":
            searches(data, options.rounds)
        if options.only != "searches":
            changes(data, options.links, options.seconds)


if __name__ == "__main__":
    main()
