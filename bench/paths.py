"""Visits to paths and to timed rules on `serve`, beside plain links and nginx answering a fixed 302."""

import argparse
import random
from collections import defaultdict
from statistics import median

from api import destination
from load import FIXED_REDIRECT, Run, wrk
from processes import nginx, print_table, scratch, serve

LINKS = 10_000
VISITS = 200_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    options, draw = parser.parse_args(), random.Random(1)
    runs: dict[str, list[tuple[Run, float]]] = defaultdict(list)
    with scratch() as data, serve(data) as server, nginx(FIXED_REDIRECT) as nginx_port:
        admin = server.admin()
        plain = admin.seed({"url": destination(n)} for n in range(LINKS))
        prefixed = admin.seed({"url": destination(n), "path_prefix": "sms"} for n in range(LINKS))
        for alias in ("offer", "sms"):
            admin.seed([{"url": destination(0), "alias": alias, "forward_path": True}])
        lunch = {"days": "mon-fri", "hours": "11:30-14:00", "timezone": "Europe/Berlin", "url": destination(1)}
        admin.seed([{"url": destination(0), "alias": "menu", "rules": [lunch]}])
        loads = {
            "Random links": draw.choices(plain, k=VISITS),
            "Random links below a prefix": draw.choices(prefixed, k=VISITS),
            "One forwarding link, a new path each time": [f"offer/ID-{n}" for n in range(VISITS)],
            f"The same, with {LINKS:,} codes below it": [f"sms/ID-{n}" for n in range(VISITS)],
            "A rule by days and hours": ["menu"],
        }
        for _ in range(options.rounds):
            for name, codes in loads.items():
                paths = [f"/{code}" for code in codes]
                ceiling = wrk(f"http://127.0.0.1:{nginx_port}", paths, options.seconds)
                run = wrk(server.url, paths, options.seconds, server.pid, settle_seconds=2)
                runs[name].append((run, run.per_second / ceiling.per_second))

    rows = []
    for name, results in runs.items():
        rate, ratios = median(run.per_second for run, _ in results), [ratio for _, ratio in results]
        spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        rows.append([name, f"{rate:,.0f}", spread, f"{median(run.cpu_microseconds for run, _ in results):.1f} µs"])
    print_table(["Load", "A second", "Of nginx", "CPU each"], rows)


if __name__ == "__main__":
    main()
