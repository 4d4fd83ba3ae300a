"""Forwarding, go-links, timed rules and prefetches in Chromium. Usage: paths.py PATH-TO-SHORTSTOP [unittest options]"""

import random
import socket
import sys
import unittest
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import urlsplit

from harness import ZONE, Harness

PIECES = [".", "..", "%2e", "%2E", "%252e", "/", "//", "\\", "%2f", "%5c", "%5C", "%09", "%0a", "%00", "%20", "%", "%2"]
PIECES += ["e", "@", ":", ";", "%3f", "%23", "&", "=", "{path}", "evil.example", "http:", "é", "\uff0e", "\uff0f", "|"]
TEMPLATES = ["/docs/", "/docs/?q=1#top", "/docs/{path}", "/docs/.{path}./x", "/docs/%2{path}/x", "/docs/?q={path}#top"]
# Each address as the browser reads it. Nothing is fetched.
READ = """return arguments[0].map((text) => new URL(text))
  .map((url) => [url.username + url.origin, url.pathname, [...url.searchParams.keys()], url.hash])"""
SPECULATE = """const [kind, href] = arguments;
const add = (tag, properties) => document.body.append(Object.assign(document.createElement(tag), properties));
add("a", { href, text: "Go" });
if (kind === "link") add("link", { rel: "prefetch", href });
else add("script", { type: "speculationrules", text: JSON.stringify({ [kind]: [{ urls: [href] }] }) });"""


class Paths(unittest.TestCase):
    binary = None

    def setUp(self) -> None:
        self.app = self.enterContext(Harness())
        self.app.start(self.binary)

    def visit(self, connection: socket.socket, path: str) -> HTTPResponse:
        """Sends the bytes as they are, which no browser would."""
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        answer = HTTPResponse(connection)
        answer.begin()
        answer.read()
        return answer

    def test_a_prefetched_link_is_asked_for_again_and_counts_once(self) -> None:
        app = self.app
        for declined, kind in enumerate(["link", "prefetch", "prerender"], 1):
            short_url = app.api("/links", {"alias": f"by-{kind}", "url": f"{app.site}/{kind}"})["short_url"]
            # A page of the same origin, and with no policy against scripts.
            app.open("/robots.txt")
            app.driver.execute_script(SPECULATE, kind, short_url)
            app.until(lambda count=declined: f"shortstop_prefetches_declined_total {count}\n" in app.metrics())
            app.press("Go")
            app.sees("Arrived")
            self.assertEqual(app.until(lambda kind=kind: app.api(f"/links/by-{kind}/stats")["clicks"]), 1)

    def test_no_forwarded_path_leaves_its_destination(self) -> None:
        app, draw = self.app, random.Random(1)
        connection = self.enterContext(socket.create_connection(("127.0.0.1", urlsplit(app.url).port)))
        for number, template in enumerate(TEMPLATES):
            app.api("/links", {"alias": f"w{number}", "url": app.site + template, "forward_path": True})
            rests = ["".join(draw.choices(PIECES, k=draw.randint(1, 7))) for _ in range(1000)]
            answers = [self.visit(connection, f"/w{number}/{rest}") for rest in rests]
            self.assertLessEqual({answer.status for answer in answers}, {302, 400})
            sent = [answer.headers["location"] for answer in answers if answer.status == 302]
            self.assertGreater(len(sent), 300)
            own, *reached = app.driver.execute_script(READ, [app.site + template, *sent])
            for location, (origin, path, parameters, fragment) in zip(sent, reached, strict=True):
                self.assertEqual([origin, path[:6], parameters, fragment], [own[0], "/docs/", *own[2:]], location)

    def test_a_miss_becomes_a_go_link(self) -> None:
        app = self.app
        app.set_password()
        app.api("/links", {"alias": "hr/wiki", "url": app.site})
        app.open("/hr/wikis")
        app.press("Find or create it")
        app.sees("Did you mean hr/wiki?")
        app.driver.switch_to.active_element.send_keys(f"{app.site}/search?q={{path}}")
        app.press("Routing and A/B tests")
        app.one("[name=forward_path]").click()
        app.press("Shorten")
        app.one("#made")
        app.open("/app/go?q=hr/wikis+a%26b+c")
        app.sees("Arrived")
        self.assertEqual(app.driver.current_url, f"{app.site}/search?q=a%26b%20c")

    def test_a_lunch_menu_is_made_tried_and_saved_again(self) -> None:
        app = self.app
        app.set_password()
        app.api("/links", {"alias": "menu", "url": f"{app.site}/dinner"})
        app.open("/app/links/menu/edit")
        app.until(lambda: app.driver.get_cookie("shortstop_zone"))
        app.driver.refresh()
        app.press("Routing and A/B tests")
        app.press("Add a rule")
        app.press("By time or query")
        for name, text in [("days", "Mon - Fri"), ("hours", "11:30-14:00"), ("query", "table=*"), ("url", app.site)]:
            app.type(f"rule_{name}", text)
        app.driver.execute_script("document.querySelector('[name=rule_from]').value = '2090-01-01T00:00'")
        app.press("Save changes")
        app.press("Where would this visitor go?")
        app.sees("No rule fits")
        app.type("query", "table=4")
        app.driver.execute_script("document.querySelector('[name=time]').value = '2090-01-02T11:30'")
        app.press("Show where they go")
        app.sees("Rule 1 is the first that fits")

        [rule] = app.api("/links/menu")["rules"]
        self.assertEqual([rule["from"], len(rule["days"])], ["2089-12-31T18:30:00Z", 5])
        self.assertIn(rule["timezone"], [ZONE, "Asia/Calcutta"])
        app.open("/app/links/menu/edit")
        app.type("rule_url", f"{app.site}/lunch")
        app.press("Save changes")
        app.sees("Changes saved")
        self.assertEqual(app.api("/links/menu")["rules"], [{**rule, "url": f"{app.site}/lunch"}])
        self.assertEqual(app.console(), [])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    Paths.binary = Path(sys.argv.pop(1)).resolve(strict=True)
    unittest.main(verbosity=2)
