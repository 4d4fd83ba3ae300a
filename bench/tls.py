"""Redirects and new handshakes over TLS, beside nginx answering a fixed 302 with the same certificate."""

import argparse
import random
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median

from api import destination
from load import FIXED_REDIRECT, wrk
from processes import nginx, print_table, scratch, serve

LINKS = 10_000
# What both sides would choose if nginx's defaults allowed TLS 1.3.
NGINX_TLS = "ssl_protocols TLSv1.3; ssl_ecdh_curve X25519; ssl_conf_command Ciphersuites TLS_AES_256_GCM_SHA384;"


def handshakes_a_second(url: str, seconds: int) -> float:
    """Full ones, from four clients that keep no session."""
    command = ["openssl", "s_time", "-connect", url.removeprefix("https://"), "-new", "-time", str(seconds)]
    began = time.perf_counter()
    clients = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    counts = [int(client.communicate()[0].split(" connections in")[0].split()[-1]) for client in clients]
    return sum(counts) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with scratch() as folder:
        chain, key = folder / "cert.pem", folder / "key.pem"
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
        subprocess.run([*request.split(), "-out", chain, "-keyout", key], check=True, capture_output=True)
        with serve(folder / "data") as plain:
            codes = plain.admin().seed({"url": destination(number)} for number in range(LINKS))
        paths = [f"/{code}" for code in random.Random(1).choices(codes, k=200_000)]

        def redirects_a_second(paths: list[str], url: str, seconds: int) -> float:
            return wrk(url, paths, seconds, settle_seconds=2).per_second

        loads: dict[str, Callable[[str, int], float]] = {
            "One hot link": partial(redirects_a_second, paths[:1]),
            "Random links": partial(redirects_a_second, paths),
            "New handshakes": handshakes_a_second,
        }
        site = f"ssl_certificate {chain}; ssl_certificate_key {key}; {NGINX_TLS} {FIXED_REDIRECT}"
        rates: dict[tuple[str, str], list[float]] = defaultdict(list)
        with serve(folder / "data", "--tls-cert", chain, "--tls-key", key) as server, nginx(site, "ssl") as port:
            for _ in range(options.rounds):
                for load, measure in loads.items():
                    for name, url in (("Shortstop", server.url), ("nginx", f"https://127.0.0.1:{port}")):
                        rates[load, name].append(measure(url, options.seconds))
    rows = []
    for load in loads:
        ours, theirs = rates[load, "Shortstop"], rates[load, "nginx"]
        ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
        spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        rows.append([load, f"{median(ours):,.0f}", f"{median(theirs):,.0f}", spread])
    print_table(["A second", "Shortstop", "nginx", "Ratio"], rows)


if __name__ == "__main__":
    main()
