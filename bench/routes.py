"""A request for each route of the API, for `features` to time and `capacity` to count."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from api import Client, destination

NUMBERS = itertools.count()
# These take a person's password, code or sign-in. Each costs a hash at most, and one write.
PERSONAL = {
    ("POST", "/api/v1/second-factor"),
    ("POST", "/api/v1/second-factor/remove"),
    ("DELETE", "/api/v1/sign-ins/{id}"),
}


@dataclass
class Request:
    name: str
    method: str
    route: str
    body: Callable[[], Any] = lambda: None
    query: str = ""
    # Runs before each timed request, and returns what goes in the route's braces, with spaces between.
    subject: Callable[[], str] = lambda: "busy"
    headers: Callable[[], dict[str, str]] = field(default=dict)

    def prepare(self, admin: Client) -> Callable[[], Any]:
        parts = iter(self.subject().split())
        path = re.sub(r"\{\w+\}", lambda _: next(parts), self.route) + (self.query and f"?{self.query}")
        body, plain, extra = self.body(), admin.headers, self.headers()

        def send() -> Any:
            admin.headers = plain | extra
            try:
                return admin.ok(self.method, path, body)
            finally:
                admin.headers = plain

        return send


def link(number: int) -> dict[str, Any]:
    return {"url": destination(number), "title": f"Offer {number}", "tags": [f"tag{number % 20}"]}


def every_request(admin: Client) -> tuple[list[Request], list[Request]]:
    """The second list is for the very end. Expects a link named `busy`. Fails if a documented route is missing."""

    def unique() -> str:
        return f"n{next(NUMBERS)}"

    def made(route: str, body: Any, name: str = "id") -> str:
        return str(admin.ok("POST", f"/api/v1/{route}", body).json()[name])

    def new_link() -> str:
        return made("links", link(1), "code")

    def new_forwarding_link() -> str:
        return made("links", link(1) | {"alias": unique(), "forward_path": True}, "code")

    def taken_down() -> str:
        code = new_link()
        admin.ok("PUT", f"/api/v1/links/{code}/takedown", {})
        return code

    def new_host() -> str:
        return made("domains", {"host": f"{unique()}.example", "kind": "new"}, "host")

    def report() -> str:
        if not (reports := admin.ok("GET", "/api/v1/reports").json()["reports"]):
            admin.ok("POST", f"/{new_link()}+", b"note=spam")
            return report()
        return str(reports[0]["id"])

    def rows(extra: Callable[[], dict[str, Any]] = dict) -> Any:
        return {"links": [link(number) | extra() for number in range(1000)]}

    def entries() -> Any:
        return {"entries": [f"{unique()}.evil.example" for _ in range(1000)]}

    def any_host() -> Any:
        return {"host": f"{unique()}.example", "kind": "alias"}

    account, host = made("accounts", {"name": "Member"}), new_host()
    one, accounts, domains = "/api/v1/links/{code}", "/api/v1/accounts", "/api/v1/domains"
    known, forwarding, prefixed = entries(), new_forwarding_link(), link(1) | {"path_prefix": "sms"}
    team, workspaces = made("workspaces", {"name": "Team"}), "/api/v1/workspaces/{id}"
    member = workspaces + "/members/{account}"

    def in_team() -> dict[str, str]:
        return {"Shortstop-Workspace": team}

    def empty_team() -> str:
        return made("workspaces", {"name": unique()})

    def outsider() -> str:
        return f"{team} {made('accounts', {'name': 'n'})}"

    def insider() -> str:
        subject = outsider()
        admin.ok("PUT", "/api/v1/workspaces/{}/members/{}".format(*subject.split()), {"role": "viewer"})
        return subject

    def tagged() -> str:
        tag = unique()
        admin.seed(link(number) | {"tags": [tag]} for number in range(100))
        return tag

    def bulk_change() -> Any:
        return {"filter": {"tag": tagged()}, "change": {"title": "Changed"}}

    def bulk_job() -> str:
        return made("bulk", bulk_change())

    def update() -> Any:
        return {"links": [{"code": code, "change": {"title": "New"}} for code in admin.seed(map(link, range(100)))]}

    job = bulk_job()
    requests = [
        Request("Redirect, cached", "GET", "/{code}"),
        Request("Redirect, not cached", "GET", "/{code}", subject=new_link),
        Request("Forwarded path, cached", "GET", "/{code}", subject=lambda: f"{forwarding}/{unique()}"),
        Request("Forwarded path, not cached", "GET", "/{code}/id", subject=new_forwarding_link),
        Request("Code with a prefix, not cached", "GET", "/{code}", subject=lambda: made("links", prefixed, "code")),
        Request("Create with a prefix", "POST", "/api/v1/links", lambda: prefixed),
        Request("Where a visitor would go", "GET", f"{one}/route", query="device=ios&country=DE"),
        Request("Near matches, with none", "GET", "/api/v1/links", query="near=no-such-code"),
        Request("Preview", "GET", "/{code}+"),
        Request("Spend a click", "POST", "/{code}", subject=lambda: made("links", link(1) | {"max_clicks": 9}, "code")),
        Request(
            "Pass a password",
            "POST",
            "/{code}",
            lambda: b"password=sesame",
            subject=lambda: made("links", link(1) | {"password": "sesame"}, "code"),
        ),
        Request("List 50", "GET", "/api/v1/links"),
        Request("List 1,000", "GET", "/api/v1/links", query="limit=1000"),
        Request("Search by tag", "GET", "/api/v1/links", query="tag=tag7"),
        Request("Search that finds nothing", "GET", "/api/v1/links", query="q=no+such+words"),
        Request("Read a link", "GET", one),
        Request("Create", "POST", "/api/v1/links", lambda: link(1)),
        Request("Create, reused", "POST", "/api/v1/links", lambda: link(1) | {"reuse": True}),
        Request(
            "Create with a key", "POST", "/api/v1/links", lambda: link(1), headers=lambda: {"Idempotency-Key": unique()}
        ),
        Request("Batch of 1,000", "POST", "/api/v1/batch", rows),
        Request("Import of 1,000", "POST", "/api/v1/import", lambda: rows(lambda: {"key": unique(), "clicks": 5})),
        Request("Edit", "PATCH", one, lambda: {"title": unique()}),
        Request("Delete", "DELETE", one, subject=new_link),
        Request("History", "GET", f"{one}/history"),
        Request("A link's statistics", "GET", f"{one}/stats", query="timezone=Asia/Kolkata"),
        Request("An account's statistics", "GET", "/api/v1/stats"),
        Request("Codes that do not exist", "GET", "/api/v1/stats/not-found"),
        Request("1,000 of a link's clicks", "GET", f"{one}/clicks"),
        Request("1,000 of a workspace's clicks", "GET", "/api/v1/clicks"),
        Request("Erase a link's clicks", "DELETE", f"{one}/clicks", subject=new_link),
        Request("QR as SVG", "GET", f"{one}/qr"),
        Request("QR as PNG", "GET", f"{one}/qr", query="format=png"),
        Request("Take down", "PUT", f"{one}/takedown", subject=new_link),
        Request("Lift a takedown", "DELETE", f"{one}/takedown", subject=taken_down),
        Request("Make a key", "POST", "/api/v1/keys", lambda: {"name": "k"}),
        Request("List keys", "GET", "/api/v1/keys"),
        Request("Revoke a key", "DELETE", "/api/v1/keys/{id}", subject=lambda: made("keys", {"name": "k"})),
        Request("Own account", "GET", "/api/v1/me"),
        Request("Make an account", "POST", accounts, lambda: {"name": "n"}),
        Request("List accounts", "GET", accounts),
        Request("Read an account", "GET", accounts + "/{id}", subject=lambda: account),
        Request("Edit an account", "PATCH", accounts + "/{id}", lambda: {"name": unique()}, subject=lambda: account),
        Request("Invite", "POST", accounts + "/{id}/invitation", subject=lambda: account),
        Request("Add a host", "POST", domains, any_host),
        Request("List domains", "GET", domains),
        Request(
            "Edit a domain",
            "PATCH",
            domains + "/{host}",
            lambda: {"root_redirect": f"https://example.com/{unique()}"},
            subject=lambda: host,
        ),
        Request("Remove a host", "DELETE", domains + "/{host}", subject=new_host),
        Request("Dismiss a report", "DELETE", "/api/v1/reports/{id}", subject=report),
        Request("List reports", "GET", "/api/v1/reports"),
        Request("Make a workspace", "POST", "/api/v1/workspaces", lambda: {"name": unique()}),
        Request("List workspaces", "GET", "/api/v1/workspaces"),
        Request("Read a workspace", "GET", workspaces, subject=lambda: team),
        Request("Rename a workspace", "PATCH", workspaces, lambda: {"name": unique()}, subject=lambda: team),
        Request("Add a member", "PUT", member, lambda: {"role": "editor"}, subject=outsider),
        Request("Remove a member", "DELETE", member, subject=insider),
        Request("Create in a workspace", "POST", "/api/v1/links", lambda: link(1), headers=in_team),
        Request("Move a link", "POST", f"{one}/move", lambda: {"workspace": team}, subject=new_link),
        Request("A workspace's audit log", "GET", "/api/v1/audit", query="workspace=Personal"),
        Request("The whole audit log", "GET", "/api/v1/audit"),
        Request("An audit search that finds nothing", "GET", "/api/v1/audit", query="workspace=Personal&target=none"),
        Request("Export an audit log", "GET", "/api/v1/audit/export", headers=in_team),
        Request("List sign-ins", "GET", "/api/v1/sign-ins"),
        Request("End all sign-ins", "DELETE", "/api/v1/sign-ins"),
        Request("A second factor's secret", "POST", "/api/v1/second-factor/secret"),
        Request("Read the settings", "GET", "/api/v1/settings"),
        Request("Edit the settings", "PATCH", "/api/v1/settings", lambda: {"passwords": True}),
        Request("Health", "GET", "/api/health"),
        Request("Diagnostics", "GET", "/api/v1/diagnostics"),
        Request("OpenAPI", "GET", "/api/openapi.json"),
        Request("Take down an account", "POST", accounts + "/{id}/takedown", subject=lambda: account),
        Request("Poll a job", "GET", "/api/v1/jobs/{id}", subject=lambda: f"takedown-{account}"),
        Request("Take down a workspace", "POST", f"{workspaces}/takedown", subject=empty_team),
        Request("List tags", "GET", "/api/v1/tags"),
        Request("Rename a tag on 100 links", "PATCH", "/api/v1/tags/{tag}", lambda: {"name": "new"}, subject=tagged),
        Request("Remove a tag from 100 links", "DELETE", "/api/v1/tags/{tag}", subject=tagged),
        Request("Change 100 links", "POST", "/api/v1/bulk", bulk_change),
        Request("Update 100 rows", "POST", "/api/v1/import/update", update),
        Request("Undo 100 changes", "POST", "/api/v1/jobs/{id}/undo", subject=bulk_job),
        Request("List jobs", "GET", "/api/v1/jobs"),
        Request("List a job's failures", "GET", "/api/v1/jobs/{id}/failures", subject=lambda: job),
        # Last, since they start a sweep.
        Request("Unblock 1,000", "POST", "/api/v1/blocklist/remove", entries),
        Request("Block 1,000", "POST", "/api/v1/blocklist", entries),
        Request("Block 1,000 again", "POST", "/api/v1/blocklist", lambda: known),
        Request("List the blocklist", "GET", "/api/v1/blocklist"),
    ]
    # Each starts a job that reads the whole store.
    scanning = [
        Request("Delete a workspace", "DELETE", workspaces, subject=empty_team),
        Request(
            "Remove an account",
            "DELETE",
            accounts + "/{id}",
            query=f"links_to={team}",
            subject=lambda: made("accounts", {"name": "n"}),
        ),
    ]
    paths = admin.ok("GET", "/api/openapi.json").json()["paths"]
    documented = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    if missing := documented - PERSONAL - {(request.method, request.route) for request in requests + scanning}:
        raise SystemExit(f"routes without a benchmark: {missing}")
    return requests, scanning
