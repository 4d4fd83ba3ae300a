"""What each step of counting uses on the real functions, found by varying one size at a time."""

import gzip
import random
import time
from dataclasses import astuple, dataclass
from datetime import date, timedelta
from functools import partial

from api import BROWSER, Client
from routes import link
from usage import Usage, usage_of

FIELDS = "#Fields: date time c-ip c-country cs-method x-host-header cs-uri-stem sc-status cs(Referer) cs(User-Agent)\n"
WORKSPACES = 3
# Too many for the catalog to merge with new links, which therefore make a second part.
LINKS = 2_100
# A fold of few links asks for no update of a catalog, and one of more does.
FEW, SOME, MANY = 5, 250, 750
NEW_LINKS = 7
ROUNDS = 8
# Until a catalog takes a new link in.
SETTLING_SECONDS = 63


def access_log(codes: list[str], lines: int, days: int = 1) -> bytes:
    rng, agent = random.Random(1), BROWSER.replace(" ", "%20")
    dates = [str(date.today() - timedelta(days=ago + 1)) for ago in range(days)]
    rows = (
        f"{dates[n % days]}\t{rng.randrange(24) if days > 1 else 10:02}:{rng.randrange(60):02}:00\t"
        f"2001:db8:{rng.getrandbits(16):x}:{rng.getrandbits(16):x}::1\t"
        f"{rng.choice(['DE', 'US', 'IN', 'BR'])}\tGET\t127.0.0.1\t/{codes[n % len(codes)]}\t302\t"
        f"https://site{rng.randrange(30)}.example/\t{agent}\n"
        for n in range(lines)
    )
    return gzip.compress((FIELDS + "".join(rows)).encode(), 1)


def deliver(control: Client, log: bytes) -> int:
    """Returns the process that counted it."""
    outcome = control.ok("POST", "/log", log).json()
    if outcome["error"]:
        raise RuntimeError(outcome["error"])
    return int(outcome["processes"][0])


@dataclass
class Workspace:
    client: Client
    codes: list[str]

    def add_links(self, count: int) -> list[str]:
        return self.client.fresh().seed(map(link, range(count)))


class Counting:
    """Each run of the jobs is a cold one, since 100 workspaces have more files than a process keeps open."""

    def __init__(self, admin: Client, control: Client) -> None:
        self.control, self.rng, self.idle = control, random.Random(1), Usage()
        self.workspaces = []
        for number in range(WORKSPACES):
            made = admin.fresh().ok("POST", "/api/v1/workspaces", {"name": f"Team {number}"}).json()
            workspace = Workspace(Client(admin.url, headers=admin.headers | {"Shortstop-Workspace": made["id"]}), [])
            workspace.codes = workspace.add_links(LINKS)
            self.workspaces.append(workspace)
        self.wait_for_new_links()
        self.fold(WORKSPACES, LINKS)
        self.update_catalogs()
        self.idle = min((self.run_jobs() for _ in range(3)), key=lambda usage: usage.calls)

    def wait_for_new_links(self) -> None:
        time.sleep(SETTLING_SECONDS)
        self.control.connection.close()
        # It takes the heartbeat that has come due.
        self.run_jobs()

    def run_jobs(self) -> Usage:
        """Beyond what an idle run uses."""
        self.control.ok("POST", "/recycle")
        return usage_of(self.control, partial(self.control.ok, "POST", "/jobs")) - self.idle

    def dispose(self, folder: str) -> Usage:
        self.control.ok("POST", "/due", folder.encode())
        return self.run_jobs()

    def fold(self, workspaces: int, links: int, entries: int = 1) -> Usage:
        """Of `links` links in each workspace."""
        codes = [code for each in self.workspaces[:workspaces] for code in self.rng.sample(each.codes, links)]
        for _ in range(entries):
            deliver(self.control, access_log(codes, len(codes)))
        self.control.ok("POST", "/rested")
        return self.run_jobs()

    def update_catalogs(self) -> tuple[Usage, Usage]:
        """The updates with their disposals, and the second look that a busy catalog gets a minute later."""
        # A search that finds 200 clicked links in the notes asks for an update, as counting does after 2,000.
        for workspace in self.workspaces:
            workspace.client.fresh().ok("GET", "/api/v1/links?q=nothing-has-this")
        update, second_look = self.run_jobs(), self.run_jobs()
        return update + self.dispose("catalog"), second_look

    def cycles(self, rounds: int, workspaces: int, links: int, entries: int = 1) -> list[Usage]:
        """The means of a fold with its disposals, of the catalogs' updates, and of their second looks."""
        sums = [Usage()] * 3
        for _ in range(rounds):
            fold = self.fold(workspaces, links, entries)
            updates = self.update_catalogs() if links >= SOME else (Usage(), Usage())
            sums = [total + more for total, more in zip(sums, [fold + self.dispose("clicks"), *updates], strict=True)]
        return [total / rounds for total in sums]

    def log(self, links: int) -> Usage:
        log = access_log(self.workspaces[0].codes[:links], links)
        deliver(self.control, log)
        return usage_of(self.control, partial(deliver, self.control, log))

    def measure(self) -> dict[str, Usage]:
        log = self.log(1)
        log_link = (self.log(1_001) - log) / 1_000
        # So that the logs have several files, and full lists of their most clicked links.
        self.cycles(4, WORKSPACES, MANY)
        many, update_many, _ = self.cycles(ROUNDS, WORKSPACES, MANY)
        some, update_some, second_look = self.cycles(ROUNDS, WORKSPACES, SOME)
        one, every = self.cycles(ROUNDS, 1, FEW)[0], self.cycles(ROUNDS, WORKSPACES, FEW)[0]
        entry = (self.cycles(2, 1, FEW, entries=21)[0] - one) / 20
        notes = ROUNDS * (1 + WORKSPACES) + 2
        note = (self.cycles(1, WORKSPACES, SOME)[1] - update_some) / notes

        # The first new links begin a second part. Once they have clicks, the next are merged with it.
        for workspace in self.workspaces:
            workspace.codes = workspace.codes[: SOME - NEW_LINKS] + workspace.add_links(NEW_LINKS)
        self.wait_for_new_links()
        self.cycles(1, WORKSPACES, SOME)
        two_parts = self.cycles(2, WORKSPACES, SOME)[1]
        for workspace in self.workspaces:
            workspace.add_links(NEW_LINKS)
        self.wait_for_new_links()
        with_new_links = self.cycles(1, WORKSPACES, SOME)[1]

        workspace_use = (every - one) / (WORKSPACES - 1)
        fold_link = (many - every) / WORKSPACES / (MANY - FEW)
        update_link = (update_many - update_some) / WORKSPACES / (MANY - SOME)
        predicted = every + fold_link * WORKSPACES * (SOME - FEW)
        print(f"A third size of fold took {some.writes:.0f} write units, for {predicted.writes:.0f} predicted.")
        parts = {
            "A log": log - log_link,
            "A log: 1,000 distinct links": log_link * 1_000,
            "A fold": one - workspace_use - entry,
            "A fold: a journal entry": entry,
            "A fold: a workspace": workspace_use - fold_link * FEW,
            "A fold: 1,000 clicked links": fold_link * 1_000,
            "A catalog's update": update_some / WORKSPACES - update_link * SOME,
            "An update: 1,000 clicked links": update_link * 1_000,
            "An update: a further note": note,
            "An update: a further part": (two_parts - update_some) / WORKSPACES,
            "An update: taking in new links": (with_new_links - two_parts) / WORKSPACES,
            "An update: the second look": second_look / WORKSPACES,
        }
        # Merges fall unevenly among the rounds, which can leave a difference just below 0.
        return {name: Usage(*(max(0, figure) for figure in astuple(usage))) for name, usage in parts.items()}
