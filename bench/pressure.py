"""Visits to `serve`, under a cap on its memory and files, while every kind of heavy request runs at once."""

import argparse
import asyncio
import gc
import itertools
import json
import multiprocessing
import os
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from statistics import quantiles
from urllib.parse import urlsplit

from api import BROWSER, Client, destination
from processes import KEY, Server, peak_mib, print_table, scratch, serve

# Of the server and the heavy clients. Real visitors have machines of their own, and do not wait for its cores.
NICENESS = 10
# The cap counts all writable memory, even what is never touched, and the process aborts if it asks for more.
CAPPED = ["/bin/sh", "-c", f'ulimit -d {512 << 10} && ulimit -n 1024 && exec nice -n {NICENESS} "$@"', "-"]
LINKS = 100_000
VISITS_A_SECOND = 500
IDLE_SOCKETS = 1_100
SIGN_IN = b"email=owner%40example.org&password=a+long+password"
NUMBERS = itertools.count()


def request(method: str, path: str, body: bytes = b"", **headers: str) -> bytes:
    """From an address of its own, so that no limit on one address spares the server."""
    address = "10." + ".".join(map(str, next(NUMBERS).to_bytes(3)))
    fields = {"host": "127.0.0.1", "user-agent": BROWSER, "x-forwarded-for": address, "content-length": len(body)}
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in (fields | headers).items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode() + body


class Connection:
    """Opens again after the server has closed it."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def status(self, sent: bytes) -> str:
        try:
            async with asyncio.timeout(60):
                reader, writer = self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
                writer.write(sent)
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                await reader.readexactly(int(head.partition("content-length: ")[2].partition("\r")[0] or 0))
                return head[9:12]
        except (OSError, asyncio.IncompleteReadError):
            self.close()
            return "closed"

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()
        self.streams = None


def heavy_loads(server: Server) -> dict[str, tuple[int, Callable[[], bytes]]]:
    """Each with the number of clients that send it."""
    invitation = server.greeting.split(server.url)[1].split()[0]
    cookie = Client(server.url).ok("POST", invitation, SIGN_IN).headers["set-cookie"].split(";")[0]
    page = Client(server.url, headers={"Cookie": cookie}).ok("GET", "/app").body.decode()
    session = {"cookie": cookie, "x_form_token": re.findall(r'name="form_token" value="([^"]+)"', page)[0]}
    key = {"authorization": f"Bearer {KEY}"}
    columns = "".join(f'"k{number}":1,' for number in range(999))
    too_many, wide = (f'[{{{columns}"url":"a.co"}}' + ',{"url":"a.co"}' * rows + "]" for rows in (106_000, 49_000))
    batch = json.dumps({"links": [{"url": destination(number)} for number in range(1000)]}).encode()

    def nobody() -> bytes:
        return request("POST", "/app/sign-in", SIGN_IN.replace(b"owner", b"n%d" % next(NUMBERS)))

    def upload(file: str) -> Callable[[], bytes]:
        return lambda: request("POST", "/app/transfer/preview?name=a.json", file.encode(), **session)

    def get(path: str) -> Callable[[], bytes]:
        return lambda: request("GET", path, b"", **key)

    return {
        "A link's password": (64, lambda: request("POST", "/door", b"password=sesame")),
        "A 1.6 MB JSON import": (1, upload(too_many)),
        "The widest import that is taken": (2, upload(wide)),
        "A search of 10,000 words": (1, get("/api/v1/links?q=" + "e+" * 10_000)),
        "A search of 50 words": (8, get("/api/v1/links?q=" + "winter+" * 49 + "absent")),
        "A page of 1,000 links": (8, get("/api/v1/links?limit=1000")),
        "A year by the hour": (4, get(f"/api/v1/stats?interval=hour&from={date.today() - timedelta(days=365)}")),
        "A batch of 1,000": (2, lambda: request("POST", "/api/v1/batch", batch, **key)),
        "A sign-in with no account": (200, nobody),
        "A real sign-in": (1, lambda: request("POST", "/app/sign-in", SIGN_IN)),
    }


async def press(port: int, loads: dict[str, tuple[int, Callable[[], bytes]]], until: float) -> None:
    os.nice(NICENESS)
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    times: dict[str, list[float]] = defaultdict(list)

    async def send(name: str, make: Callable[[], bytes]) -> None:
        connection = Connection(port)
        while (began := time.time()) < until:
            statuses[name][status := await connection.status(make())] += 1
            times[name].append(time.time() - began)
            # A refusal costs this script more than the server, and the two share the cores.
            await asyncio.sleep(0.1 if status in ("400", "413", "503") else 0)

    async def stay_idle() -> None:
        while time.time() < until:
            with suppress(OSError):
                async with asyncio.timeout(until - time.time()):
                    reader, writer = await asyncio.open_connection("127.0.0.1", port)
                    await reader.read()
                    writer.close()
            await asyncio.sleep(1)

    senders = [send(name, make) for name, (clients, make) in loads.items() for _ in range(clients)]
    await asyncio.gather(*senders, *(stay_idle() for _ in range(IDLE_SOCKETS)))
    rows = []
    for name, (clients, _) in loads.items():
        answers = ", ".join(f"{count:,} of {status}" for status, count in sorted(statuses[name].items()))
        rows.append([name, str(clients), answers, f"{sorted(times[name])[len(times[name]) // 2] * 1000:,.0f} ms"])
    print_table(["Load", "Clients", "Answers", "Median"], rows)


async def visit(port: int, codes: list[str], until: float) -> list[tuple[str, float]]:
    """Each on a new connection, and timed from when it was due, so that a stall counts against every visit in it."""

    async def one(due: float) -> tuple[str, float]:
        connection = Connection(port)
        status = await connection.status(request("GET", f"/{rng.choice(codes)}"))
        connection.close()
        return status, time.time() - due

    rng, visits, due = random.Random(1), [], time.time()
    while (due := due + 1 / VISITS_A_SECOND) < until:
        await asyncio.sleep(due - time.time())
        visits.append(asyncio.create_task(one(due)))
    return await asyncio.gather(*visits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    seconds = parser.parse_args().seconds
    with scratch() as data, serve(data, launcher=CAPPED) as server:
        admin, port = server.admin(), urlsplit(server.url).port or 0
        codes = admin.seed({"url": destination(number)} for number in range(LINKS))
        admin.ok("POST", "/api/v1/links", {"url": destination(0), "alias": "door", "password": "sesame"})
        loads, until = heavy_loads(server), time.time() + seconds
        # A collection would stop the visits' clock for longer than the server does.
        gc.disable()
        # A process of its own, so that its work does not delay the visits' clock.
        pressing = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(press(port, loads, until)))
        pressing.start()
        visits = asyncio.run(visit(port, codes, until))
        pressing.join()
        peak = peak_mib(server.pid)
    failed = sum(status != "302" for status, _ in visits)
    milliseconds = [took * 1000 for _, took in visits]
    cuts = quantiles(milliseconds, n=100)
    figures = [f"{figure:.1f} ms" for figure in (cuts[49], cuts[98], max(milliseconds))]
    row = [f"{len(visits):,}", str(failed), *figures, f"{peak:.0f} MiB"]
    print_table(["Visits", "Failed", "Median", "p99", "Slowest", "Peak memory"], [row])
    if failed or cuts[98] >= 50 or pressing.exitcode:
        raise SystemExit("visitors were hurt, or the load failed")


if __name__ == "__main__":
    main()
