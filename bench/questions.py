"""Questions over a year of very many clicks on `serve`, beside DuckDB on the same files."""

import argparse
import base64
import json
import random
import sqlite3
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
from api import Client
from processes import KEY, SHORTSTOP, peak_mib, print_table, scratch, serve

LINKS = 100_000
YEAR = f"from={(datetime.now(UTC) - timedelta(days=366)).date()}"
PAGE_FIGURES = ["page_count", "freelist_count", "page_size"]
LABELS = ["place", "agent", "referrer", "campaign", "destination", "path", "link"]
GERMAN_PHONES = "place LIKE 'DE\t%' AND agent LIKE 'mobile\t%'"
# Each question, its filter in SQL, and the columns that its breakdowns come from.
QUESTIONS = [
    ("breakdown=none", "true", []),
    ("breakdown=countries", "true", ["place"]),
    ("breakdown=links", "true", ["link"]),
    ("", "true", LABELS),
    ("interval=hour&timezone=Europe/Berlin", "true", LABELS),
    ("device=mobile", "agent LIKE 'mobile\t%'", LABELS),
    ("source=qr", "campaign LIKE 'qr%'", LABELS),
    ("country=DE&device=mobile&breakdown=sources,destinations", GERMAN_PHONES, ["campaign", "destination"]),
    ("tag=spring&country=DE&device=mobile", f"{GERMAN_PHONES} AND link IN (FROM spring)", LABELS),
]


def link(number: int, rng: random.Random) -> dict[str, Any]:
    """Every 20th is a split, every 50th forwards its path, and a fifth are tagged `spring`."""
    page = f"https://www.shop{int(rng.paretovariate(0.7)) % 500}.example/offers/{rng.getrandbits(40):x}"
    url = page + rng.choice(["", "", f"?utm_source=sms&utm_campaign=week-{number * 52 // LINKS}"])
    made = {"url": url, "tags": [f"campaign-{rng.randrange(500)}"] + ["spring"] * (number % 5 == 2)}
    split = [{"split": [{"url": f"{page}/{side}", "weight": 1} for side in "ab"]}]
    return made | ({"rules": split} if number % 20 == 7 else {}) | ({"forward_path": True} if number % 50 == 9 else {})


def fill(data: Path, clicks: int) -> None:
    with serve(data) as server:
        if server.admin().ok("GET", "/api/v1/stats?breakdown=none").json()["total_clicks"]:
            return
        rng = random.Random(1)
        server.admin().seed(link(number, rng) for number in range(LINKS))
    began = time.perf_counter()
    subprocess.run([SHORTSTOP.parent / "examples/fill-clicks", data, str(clicks)], check=True)
    print(f"Made up and counted {clicks:,} clicks in {time.perf_counter() - began:.0f} s.", flush=True)
    with serve(data):
        # For the catalog, and for the replaced files to go.
        time.sleep(200)


def extract_files(data: Path, folder: Path) -> None:
    """Writes the log's segments as they are, and says what the log takes in the database."""
    with closing(sqlite3.connect(data / "shortstop.db")) as database:
        (body,) = database.execute("SELECT body FROM records WHERE kind = 'click-log'").fetchone()
        segments = json.loads(body)["segments"]
        for number, segment in enumerate(segments):
            name = f"file#{segment['file']['name']}#"
            rows = database.execute("SELECT pk, body FROM records WHERE pk > ? AND pk < ?", (name, name + "~"))
            chunks = sorted((int(key.removeprefix(name)), base64.b64decode(json.loads(text))) for key, text in rows)
            (folder / f"{number}.parquet").write_bytes(b"".join(chunk for _, chunk in chunks))

        def used_bytes() -> int:
            pages, free, size = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in PAGE_FIGURES)
            return int((pages - free) * size)

        before = used_bytes()
        database.execute("DELETE FROM records WHERE pk > 'file#clicks/' AND pk < 'file#clicks0'")
        stored = before - used_bytes()
        database.rollback()
    clicks = sum(segment["rows"] for segment in segments)
    in_files = sum(segment["file"]["bytes"] for segment in segments)
    print(
        f"{clicks:,} clicks in {len(segments)} segments: {in_files / clicks:.1f} bytes each as Parquet, and "
        f"{stored / clicks:.1f} in the database's pages, with the totals.\n"
    )


def in_duckdb(database: duckdb.DuckDBPyConnection, condition: str, columns: list[str]) -> int:
    """Less than Shortstop gives: days in UTC, and each column's labels whole. Returns people's clicks."""
    days = database.execute(
        "SELECT time // 86400, count(*) FILTER (outcome = 'click'), count(*), count(DISTINCT visitor) "
        f"FROM clicks WHERE {condition} GROUP BY 1"
    ).fetchall()
    for column in columns:
        database.execute(
            f"SELECT {column}, count(*) FROM clicks WHERE {condition} AND outcome = 'click' "
            "GROUP BY 1 ORDER BY 2 DESC LIMIT 50"
        ).fetchall()
    return sum(day[1] for day in days)


def milliseconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def ask(admin: Client, path: str) -> Any:
    return admin.ok("GET", f"/api/v1/{path}")


def compare(data: Path, database: duckdb.DuckDBPyConnection, rounds: int, flags: list[str]) -> None:
    with serve(data, *flags) as server:
        spring = [f"0#{link['code']}" for link in server.admin().all_links("limit=1000&tag=spring")]
        ranked = ask(server.admin(), f"stats?{YEAR}&breakdown=links&limit=10000").json()["links"]
    database.execute("CREATE TABLE spring AS SELECT unnest(?)", [spring])
    questions = [(f"stats?{YEAR}&{query}", condition, columns) for query, condition, columns in QUESTIONS]
    for code in (ranked[rank]["code"] for rank in (0, 99, 9_999)):
        questions.append((f"links/{code}/stats?{YEAR}", f"link = '0#{code}'", LABELS))
    rows, memory = [], 0.0
    for path, condition, columns in questions:
        with serve(data, *flags) as server:
            question = partial(ask, server.admin(), path)
            first, *warm = (milliseconds(question) for _ in range(rounds + 1))
            clicks, memory = question().json()["clicks"], max(memory, peak_mib(server.pid))
        peer = partial(in_duckdb, database, condition, columns)
        if peer() != clicks:
            raise SystemExit(f"DuckDB counts {peer():,} clicks for {path}, and Shortstop {clicks:,}")
        times = [first, median(warm), max(warm), median(milliseconds(peer) for _ in range(3))]
        rows.append([f"`{path.replace(YEAR, '').replace('?&', '?')}`", f"{clicks:,}", *(f"{ms:,.0f}" for ms in times)])
    print_table(["Request", "Clicks", "First after a start, ms", "Median", "Slowest", "DuckDB"], rows)
    print(f"Peak memory {memory:.0f} MiB.\n", flush=True)


def export(data: Path, folder: Path, database: duckdb.DuckDBPyConnection) -> None:
    month = str((datetime.now(UTC) - timedelta(days=30)).date())
    with serve(data) as server:
        counts = ask(server.admin(), f"stats?from={month}&breakdown=none").json()
        for name in ("clicks.csv", "clicks.jsonl", "clicks.parquet"):
            command = [str(SHORTSTOP), "clicks", "--from", month, "--output", str(folder / name)]
            environment = {"SHORTSTOP_URL": server.url, "SHORTSTOP_KEY": KEY}
            seconds = milliseconds(partial(subprocess.run, command, env=environment, check=True)) / 1000
            ((rows,),) = database.execute(f"SELECT count(*) FROM '{folder / name}'").fetchall()
            if rows != counts["clicks"] + counts["bots"]:
                raise SystemExit(f"{name} has {rows:,} rows")
            print(
                f"{rows:,} clicks to {name} in {seconds:.1f} s, {(folder / name).stat().st_size / rows:.0f} bytes each"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clicks", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--cache-mib", help="for serve's --search-cache-mib")
    parser.add_argument("--data", type=Path, help="keep the clicks here, to skip making them next time")
    options = parser.parse_args()
    settings = {"autoinstall_known_extensions": False}
    with scratch() as folder, scratch() as files, duckdb.connect(config={**settings}) as database:
        data = options.data or folder
        fill(data, options.clicks)
        extract_files(data, files)
        database.execute(f"CREATE VIEW clicks AS FROM '{files}/[0-9]*.parquet'")
        compare(data, database, options.rounds, ["--search-cache-mib", options.cache_mib] if options.cache_mib else [])
        export(data, files, database)


if __name__ == "__main__":
    main()
