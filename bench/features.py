"""Times every route, dashboard page and command on SQLite, at several sizes."""

import argparse
import gzip
import json
import os
import re
import sqlite3
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

from api import Client, destination
from processes import KEY, NO_AWS, SHORTSTOP, Server, peak_mib, print_table, scratch, serve
from routes import every_request

PAGES = [
    "/app",
    "/app?q=no+such+words",
    "/app/links/busy",
    "/app/links/busy?range=1y",
    "/app/links/busy/edit",
    "/app/links/busy/history",
    "/app/overview",
    "/app/transfer",
    "/app/keys",
    "/app/audit",
    "/app/security",
    "/app/workspaces",
    "/app/accounts",
    "/app/reports",
    "/app/blocklist",
    "/app/domains",
]
COMMANDS = ["shorten example.com", "list", "show busy", "stats busy", "qr busy"]


def milliseconds(prepare: Callable[[], Callable[[], Any]]) -> str:
    times = []
    for _ in range(5):
        action = prepare()
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return f"{median(times) * 1000:.1f} ms"


def run(url: str, *arguments: Any) -> str:
    """Runs a command, and describes its time and memory."""
    environment = {"SHORTSTOP_URL": url, "SHORTSTOP_KEY": KEY, **NO_AWS}
    began, peak = time.perf_counter(), 0.0
    command = [str(word) for word in (SHORTSTOP, *arguments)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.001 if time.perf_counter() - began < 0.2 else 0.02)
        errors = process.communicate()[1]
    if process.returncode:
        raise RuntimeError(f"{command}: {errors.decode()}")
    return f"{time.perf_counter() - began:.2f} s, {peak:.0f} MiB"


def give_a_busy_year(data: Path) -> None:
    """`serve` counts only the present, so the days are written as docs/stored-data.md describes them."""
    today = int(time.time()) // 86_400
    with closing(sqlite3.connect(data / "shortstop.db")) as database, database:
        for day in range(today - 365, today):
            names = [{f"name{(day * 7 + n) % 400}.example": 90 - n for n in range(75)}] * 3
            few = [{f"name{n}": 500 for n in range(8)}] * 3
            body = {"day": day, "quarters": {quarter: [50, 5] for quarter in range(96)}, "by": names + few}
            database.execute(
                "INSERT INTO records (pk, sk, kind, version, stamp, body) VALUES ('stats#0#busy', ?, 'day', 1, 1, ?)",
                (f"day#{day:07}", json.dumps(body, separators=(",", ":"))),
            )


def signed_in(server: Server, greeting: str) -> Client:
    browser = Client(server.url, headers={"Content-Type": "application/x-www-form-urlencoded"})
    token = re.findall(r"token=(\w+)", greeting)[0]
    form = urlencode({"token": token, "email": "admin@example.org", "password": "a long password"})
    cookie = browser.ok("POST", f"/app/welcome?token={token}", form.encode()).headers["Set-Cookie"]
    return Client(server.url, headers={"Cookie": cookie.split(";")[0]})


def measure(size: int, folder: Path, note: Callable[[str, str], None]) -> None:
    data, links, feed = folder / "data", folder / "links.csv", folder / "feed.txt"
    links.write_text("url,title,tags\n" + "".join(f"{destination(n)},Offer {n},tag{n % 20}\n" for n in range(size)))
    feed.write_text("".join(f"0.0.0.0 host{n}.bad.example\n" for n in range(size)))
    with serve(data) as server:
        greeting = server.greeting
        note("`import`", run(server.url, "import", links, "--output", folder / "result.csv"))
        note("`export`", run(server.url, "export", "--output", folder / "export.csv"))
        server.admin().ok("POST", "/api/v1/links", {"url": destination(0), "alias": "busy"})
    note("`backup`", run("", "backup", "--data", data, folder / "backup.db"))
    note("`migrate`", run("", "migrate", "--from", f"data:{data}", "--to", f"data:{folder / 'copy'}"))
    give_a_busy_year(data)

    with serve(data) as server:
        for words in COMMANDS:
            note(f"`{words.split()[0]}`", milliseconds(partial(partial, run, server.url, *words.split())))
        browser = signed_in(server, greeting)
        for page in PAGES:
            reply = browser.ok("GET", page)
            if reply.status != 200:
                raise RuntimeError(f"{page}: {reply.status}")
            weight = f"{len(gzip.compress(reply.body)) / 1000:.0f} kB"
            note(f"`{page}`", f"{milliseconds(partial(partial, browser.ok, 'GET', page))}, {weight}")
        admin = server.admin()
        requests, scanning = every_request(admin)
        for request in requests:
            note(request.name, milliseconds(partial(request.prepare, admin)))
        note("`blocklist add`, as many entries", run(server.url, "blocklist", "add", "--file", feed))
        run(server.url, "job", "blocklist-sweep", "--wait")
        admin, hosts = server.admin(), iter(range(100))

        def create_on_a_new_host() -> Callable[[], Any]:
            return partial(admin.ok, "POST", "/api/v1/links", {"url": f"https://new{next(hosts)}.example/"})

        note("Create, with that blocklist", milliseconds(create_on_a_new_host))
        for request in scanning:
            note(request.name, milliseconds(partial(request.prepare, admin)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--links", type=int, nargs="+", default=[1_000, 100_000, 1_000_000])
    sizes = parser.parse_args().links
    figures: dict[str, list[str]] = defaultdict(list)
    for size in sizes:
        with scratch() as folder:
            measure(size, folder, lambda name, figure: figures[name].append(figure))
    print_table(["Links", *(f"{size:,}" for size in sizes)], [[name, *row] for name, row in figures.items()])


if __name__ == "__main__":
    main()
