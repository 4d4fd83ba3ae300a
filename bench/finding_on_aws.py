"""What a search costs on the real functions: read units, S3 requests and bytes, and CPU, cold and warm."""

import argparse
import random
import time
from pathlib import Path

from api import Client, chunks
from finding import row
from processes import cpu_seconds, local_stack, peak_mib, print_table, scratch, serve

SEARCHES = ["", "q=needle", "q=nothing+at+all", "tag=sms&clicked=false", "sort=clicks"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binaries", type=Path, help="a folder with `shortstop` and the functions; else debug builds")
    parser.add_argument("--links", type=int, nargs="+", default=[5_000, 100_000])
    options, rng, present = parser.parse_args(), random.Random(1), 0
    with local_stack(options.binaries) as stack, scratch() as unused:
        admin, control = Client(stack["url"], stack["key"]), Client(stack["control"])
        table = ["--table", stack["store"].removeprefix("table:"), "--bucket", "files"]
        endpoints = {"AWS_ENDPOINT_URL": stack["emulator"], "AWS_ENDPOINT_URL_S3": stack["s3"]}

        def measure(query: str) -> list[str]:
            before = sum(map(cpu_seconds, control.ok("POST", "/list").json()))
            control.ok("POST", "/calls"), control.ok("POST", "/s3")
            admin.ok("GET", f"/api/v1/links?{query}")
            units = sum(used for _, used in control.ok("POST", "/calls").json())
            gets, processes = control.ok("POST", "/s3").json(), control.ok("POST", "/list").json()
            cpu, kilobytes = sum(map(cpu_seconds, processes)) - before, sum(get["bytes"] for get in gets) / 1000
            memory = max(map(peak_mib, processes))
            return [f"{units:.0f}", str(len(gets)), f"{kilobytes:,.0f}", f"{cpu * 1000:.0f}", f"{memory:.0f}"]

        for links in options.links:
            # Through `serve`, which fills the table several times as fast as the functions' stand-ins.
            with serve(unused, *table, variables=endpoints | {"SHORTSTOP_ADMIN_KEY": ""}) as server:
                filler = Client(server.url, stack["key"])
                for batch in chunks(range(present, links), 1000):
                    filler.ok("POST", "/api/v1/import", {"links": [row(number, rng) for number in batch]})
            present = links
            # Until the horizon has passed every new link.
            time.sleep(63)
            for _ in range(2):
                control.fresh().ok("POST", "/jobs")
            admin, control = admin.fresh(), control.fresh()
            for link in admin.ok("GET", "/api/v1/links?limit=250&sort=code").json()["links"]:
                admin.ok("PATCH", f"/api/v1/links/{link['code']}", {"title": f"Edited at {links}"})
                admin.ok("POST", "/api/v1/links", {"url": link["url"], "tags": link["tags"]})
            rows = []
            for query in SEARCHES:
                control.ok("POST", "/recycle")
                rows += [[f"{query or 'The newest'}, {state}", *measure(query)] for state in ("cold", "warm")]
            print(f"{links:,} links, and 250 edits and 250 new links that are not in the files:\n")
            print_table(["Search", "Units", "S3 requests", "kB", "CPU, ms", "MiB"], rows)


if __name__ == "__main__":
    main()
