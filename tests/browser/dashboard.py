"""The dashboard in Chromium. Usage: dashboard.py PATH-TO-SHORTSTOP [unittest options]"""

import csv
import sys
import unittest
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from harness import EMAIL, PASSWORD, ZONE, Harness

MARKUP = '"><img src=x onerror=console.error(1)>'
WIDEN = """
document.body.style.fontFamily = "monospace";
for (const tick of document.querySelectorAll(".ticks span")) tick.textContent = "28 May 2088";
"""


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Dashboard(unittest.TestCase):
    binary = None

    def setUp(self) -> None:
        self.app = self.enterContext(Harness())
        self.app.start(self.binary)
        self.app.set_password()

    def tearDown(self) -> None:
        self.assertEqual(self.app.console(), [])

    def was_refused_with(self, status: int) -> None:
        """Chromium logs every answer that is not a success."""
        messages = self.app.console()
        self.assertEqual(len(messages), 1, messages)
        self.assertIn(f"status of {status}", messages[0])

    def link(self, alias: str, **options: object) -> dict:
        body = {"url": f"{self.app.site}/{alias}", "alias": alias, **options}
        return self.app.api("/links", body)

    def upload(self, name: str, content: bytes) -> None:
        path = self.app.folder / name
        path.write_bytes(content)
        self.app.one("#file").send_keys(str(path))

    def arrives_at(self, path: str) -> None:
        self.app.sees("Arrived")
        self.assertEqual(self.app.driver.current_url, self.app.site + path)

    def test_a_link_from_sign_in_to_takedown(self) -> None:
        app = self.app
        app.press("Sign out")
        app.sees("No password")
        app.type("email", EMAIL)
        app.type("password", PASSWORD)
        app.enter()
        app.sees("No links yet")

        # Paste, Enter, Enter: the link is on the clipboard.
        app.driver.execute_cdp_cmd(
            "Browser.grantPermissions",
            {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]},
        )
        app.until(lambda: app.all("#url:focus"))[0].send_keys(f"{app.site}/first")
        app.enter()
        app.sees("Expires in 30 days, on")
        app.one("[data-copy]:focus")
        app.enter()
        app.sees("Copied.")
        short_url = app.driver.execute_script("return navigator.clipboard.readText()")
        app.driver.refresh()
        [link] = app.api("/links")["links"]
        self.assertEqual(short_url, link["short_url"])

        days = {datetime.now(ZoneInfo(ZONE))}
        app.driver.get(short_url)
        days.add(datetime.now(ZoneInfo(ZONE)))
        self.arrives_at("/first")
        page = f"/app/links/{link['code']}"
        app.until(lambda: app.open(page) or app.one("#clicks").text == "1")
        [bar] = app.all(".bars g:has(rect)")
        tips = [f"{day.day} {day:%b}: 1 click" for day in days]
        self.assertIn(bar.get_attribute("data-tip"), tips)
        self.assertRegex(app.one(".chart footer").text, "Asia/(Kolkata|Calcutta)")

        app.press("Edit")
        app.type("url", f"{app.site}/second")
        app.type("title", MARKUP)
        app.press("Save changes")
        app.sees("Changes saved.")
        app.sees(MARKUP)
        app.driver.get(short_url)
        self.arrives_at("/second")

        app.open(f"/{link['code']}+")
        app.press("Report this link")
        app.type("note", MARKUP)
        app.press("Send report")
        app.sees("Thank you")
        app.open("/app/reports")
        app.sees(MARKUP)
        app.confirm("Take down")
        app.sees("No reports")
        app.driver.get(short_url)
        app.sees("This link was taken down")
        self.was_refused_with(410)

    def test_saving_an_untouched_form_changes_nothing(self) -> None:
        split = [{"url": self.app.site, "weight": weight} for weight in (3, 0)]
        before = self.link(
            "full",
            title="Two\r\nlines",
            tags=["Paris, Texas", "ü"],
            starts_at="2098-03-01T10:11:12.345Z",
            expires_at="9999-12-31",
            max_clicks=5,
            password="secret",
            forward_query=True,
            rules=[
                {"device": ["desktop", "ios"], "country": ["DE"], "url": self.app.site},
                {"language": ["pt-BR", "de"], "split": split},
                {"split": split[:1]},
            ],
        )
        self.app.open("/app/links/full/edit")
        self.app.press("Save changes")
        self.app.sees("Changes saved.")
        self.assertEqual(self.app.api("/links/full"), before)

    def test_options_survive_a_refusal_and_reach_the_link(self) -> None:
        app = self.app
        self.link("taken")
        app.type("url", f"{app.site}/sale")
        app.press("Options")
        app.type("alias", "taken")
        app.press("Campaign tags (UTM)")
        app.type("utm_source", "poster")
        app.press("Start, end, click limit and password")
        app.type("password", "open up")
        app.press("Routing and A/B tests")
        for _ in range(3):
            app.press("Add a rule")
        app.one(".rule:nth-child(1) [name=rule_url]").send_keys(f"{app.site}/gone")
        app.one(".rule:nth-child(2) [value=iOS]").click()
        app.one(".rule:nth-child(2) [name=rule_url]").send_keys(f"{app.site}/ios")
        app.one(".rule:nth-child(3) [name=rule_country]").send_keys("de, at")
        app.press("Add a split destination", within=".rule:nth-child(3)")
        for field, path in zip(app.all(".rule:nth-child(3) [name=rule_url]"), "ab", strict=True):
            field.send_keys(f"{app.site}/{path}")
        app.press("Move up", within=".rule:nth-child(3)")
        app.press("Remove rule", within=".rule:nth-child(1)")
        app.press("Shorten")
        self.assertIn("is taken", app.one("#alias-note.error").text)
        self.was_refused_with(409)

        app.type("alias", "free")
        app.enter()
        app.one("#made")
        split = [{"url": f"{app.site}/{path}", "weight": 1} for path in "ab"]
        self.assertEqual(
            app.api("/links/free")["rules"],
            [
                {"country": ["DE", "AT"], "split": split},
                {"device": ["ios"], "url": f"{app.site}/ios"},
            ],
        )
        app.open("/free")
        app.type("password", "wrong")
        app.enter()
        app.one(".error")
        self.was_refused_with(403)
        browser_id = app.driver.execute_script("return localStorage.shortstop_browser")
        app.type("password", "open up")
        app.enter()
        self.arrives_at("/sale?utm_source=poster")
        # The same id goes with every password, so the server knows this browser if others lock the link.
        app.open("/free")
        submit = "const [form] = document.forms; form.dispatchEvent(new Event('submit', {bubbles: true}));"
        self.assertEqual(app.driver.execute_script(f"{submit} return form.browser.value"), browser_id)
        self.assertGreaterEqual(len(browser_id), 16)

    def test_the_button_spends_a_limited_links_click(self) -> None:
        self.link("once", max_clicks=1)
        self.app.open("/once")
        self.app.driver.refresh()
        self.app.press("Open link")
        self.arrives_at("/once")
        self.app.open("/once")
        self.app.sees("This link is used up")
        self.was_refused_with(410)

    def test_back_puts_no_old_choices_into_a_fresh_form(self) -> None:
        app = self.app
        rules = [{"device": [name], "url": f"{app.site}/{name}"} for name in ("ios", "android")]
        self.link("menu", rules=rules, expires_at=None)
        account = app.api("/accounts", {"name": "Zoë"})["id"]
        for resource, part, meanwhile in [
            ("/links/menu", "/edit", {"rules": rules[::-1], "forward_query": True, "expires_in": "9d"}),
            (f"/accounts/{account}", "", {"suspended": True}),
        ]:
            app.open(f"/app{resource}{part}")
            # This keeps the page out of the back/forward cache, as a few minutes away would.
            app.driver.execute_script("window.isOld = true; addEventListener('unload', () => {})")
            app.open("/app/keys")
            expected = app.api(resource, meanwhile, "PATCH")
            app.driver.back()
            self.assertIsNone(app.driver.execute_script("return window.isOld"))
            app.press("Save changes")
            app.sees("Changes saved.")
            self.assertEqual(app.api(resource), expected)

    def test_an_edit_is_undone_after_back(self) -> None:
        app = self.app
        first = self.link("menu")["url"]
        app.open("/app/links/menu/edit")
        app.driver.execute_script("window.isOld = true")
        app.type("url", f"{app.site}/second")
        app.press("Save changes")
        app.sees("Changes saved.")
        app.driver.back()
        app.until(lambda: app.driver.execute_script("return !window.isOld && document.readyState == 'complete'"))
        app.type("url", first)
        app.press("Save changes")
        app.sees("Changes saved.")
        self.assertEqual(app.api("/links/menu")["url"], first)

    def test_a_double_click_opens_a_one_time_link(self) -> None:
        self.link("slow", max_clicks=1)
        self.app.open("/slow")
        # The driver would wait for the first click's page before it sent the second.
        self.app.driver.execute_script(
            "for (const wait of [50, 500]) setTimeout(() => document.querySelector('button').click(), wait)"
        )
        self.arrives_at("/slow")

    def test_both_qr_codes_hold_the_marked_short_url(self) -> None:
        app = self.app
        marked = self.link("café")["short_url"] + "?_qr"
        app.open("/app/links/café")
        self.assertEqual(app.decode_qr(app.download("PNG", "café.png")), marked)
        app.driver.get(app.download("SVG", "café.svg").as_uri())
        app.emulate(1100, "light")
        app.driver.execute_script("document.documentElement.style.width = '600px'")
        app.driver.execute_script("document.documentElement.style.height = '600px'")
        app.driver.save_screenshot(str(app.folder / "drawn.png"))
        self.assertEqual(app.decode_qr(app.folder / "drawn.png"), marked)

    def test_a_file_is_asked_about_imported_and_exported(self) -> None:
        app = self.app
        lines = [f"Zoë {n},{app.site}/{n}" for n in range(5100)] + ["Last,not a URL"]
        app.press("Import and export")
        self.upload("guests.csv", "\r\n".join(["Guest,URL", *lines]).encode("cp1252"))
        app.choose("encoding", "windows-1252")
        app.sees("1 row will be left out")
        self.assertEqual(app.api("/links")["links"], [])
        app.choose("expires", "Never")
        app.press("Import 5,100 links")
        app.sees("Done: 5,100 created, 0 already there, 1 failed.")

        results = rows_of(app.download("Download the result file", "guests-result.csv"))
        self.assertEqual([f"{row['Guest']},{row['URL']}" for row in results], lines)
        self.assertTrue(results[-1]["error"])
        exported = rows_of(app.download("Export as CSV", "links.csv"))
        self.assertEqual(
            sorted((row["short_url"], row["url"], row["expires_at"]) for row in exported),
            sorted((row["short_url"], row["URL"], "") for row in results[:-1]),
        )

        app.open(f"/app?q={app.site}/0")
        self.assertIn(results[0]["short_url"][7:], app.one("[data-link]").text)

        app.open("/app/transfer")
        self.upload("huge.csv", b"x" * 5_000_000)
        app.sees("shortstop import FILE")

    def test_links_are_found_exported_changed_and_put_back(self) -> None:
        app = self.app
        self.link("plain")
        app.api("/batch", {"links": [{"url": f"{app.site}/{n}", "tags": ["many"]} for n in range(250)]})
        app.open("/app")
        app.press("More filters")
        app.type("tag", "many")
        app.enter()
        app.sees("250 links")
        self.assertEqual(len(rows_of(app.download("CSV", "links.csv"))), 250)

        app.one("#tick-page").click()
        app.one("[data-link] .tick").click()
        app.choose("action", "Tag")
        app.press("Change 24 selected")
        app.type("add_tags", MARKUP)
        for button in ["Preview", "Tag 24 links"]:
            for look in [(1280, "light"), (340, "dark")]:
                app.emulate(*look)
                self.assertEqual(app.audit(), [])
            app.press(button)
            app.until(lambda button=button: button not in app.one("main .actions").text)
        app.sees("Changed\n24")

        # Too many to be done before the answer, so the page follows the job.
        app.open("/app?tag=many")
        app.choose("action", "Pause")
        app.press("Change all 250")
        app.press("Pause 250 links")
        app.sees("Changed\n250")
        app.confirm("Undo")
        app.sees("Undo: ")
        app.sees("Changed\n250")
        self.assertEqual(app.api("/links?status=paused")["total"], 0)

    def test_a_sheet_changes_links_after_its_differences_are_shown(self) -> None:
        app = self.app
        self.link("one", title="Old")
        self.link("two", title="Kept")
        app.press("Import and export")
        app.one("#mode-update").click()
        self.upload("titles.csv", f"Ref,title\none,{MARKUP[1:]}\ntwo,Kept\nthree,Unknown".encode())
        app.choose("alias-column", "Ref")
        app.sees("1 link to change, 1 unchanged, 1 left out.")
        self.assertIn(MARKUP[1:], app.one(".differences").text)
        self.assertEqual((app.api("/links/one")["title"], app.audit()), ("Old", []))
        app.press("Change 1 link")
        app.sees("Done: 1 changed, 1 unchanged, 1 failed.")
        self.assertEqual(app.api("/links/one")["title"], MARKUP[1:])
        self.assertIn("/app/jobs/", app.one("#job").get_attribute("href"))

    def test_a_reload_makes_no_second_key(self) -> None:
        app = self.app
        before = len(app.api("/keys")["keys"])
        app.press("API keys")
        app.type("name", "script")
        app.enter()
        app.sees("shown only this once")
        app.driver.refresh()
        self.assertEqual(len(app.api("/keys")["keys"]), before + 1)
        app.confirm("Revoke")
        app.sees("Key revoked.")

    def test_links_are_made_and_deleted_without_scripts(self) -> None:
        app = self.app
        app.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
        app.open("/app/transfer")
        app.sees("This page needs JavaScript")
        app.open("/app")
        app.type("url", app.site)
        app.enter()
        app.press("QR code and clicks")
        app.confirm("Delete")
        app.sees("This link is deleted")

    def test_every_page_is_readable_in_every_look(self) -> None:
        app = self.app
        long_url = f"{app.site}/{'x' * 8000}"
        rules = [{"country": "DE", "url": long_url}]
        self.link("w" * 64, url=long_url, title="W" * 1000, tags=["t" * 64, MARKUP, "c"])
        self.link("rules", rules=rules)
        timed = {"days": "mon-fri", "hours": "11:30-14:00", "timezone": ZONE, "until": "2099-01-01", "url": long_url}
        self.link("hr/timed", rules=[timed], forward_path=True, ended_url=long_url)
        self.link("gate", password="secret", starts_at="2001-01-01")
        self.link("later", starts_at="2099-01-01")
        self.link("paused")
        self.link("down")
        app.api("/links/paused", {"paused": True, "title": MARKUP}, "PATCH")
        app.api("/links/down/takedown", {"reason": MARKUP}, "PUT")
        app.api("/blocklist", {"entries": [f"blocked.example/{'x' * 500}"]})
        app.api("/domains", {"host": "go.example.org", "kind": "new"})
        account = app.api("/accounts", {"name": "N" * 100})["id"]
        team = app.api("/workspaces", {"name": MARKUP + "W" * 60})["id"]
        app.api(f"/workspaces/{team}/members/{account}", {"role": "editor"}, "PUT")
        app.api("/keys", {"name": "K" * 100, "workspace": team, "service": True, "expires_in": "1d"})
        app.api(f"/links/{self.link('shared')['code']}/move", {"workspace": team})
        change = {"filter": {"codes": ["w" * 64, "down"]}, "change": {"add_tags": "more"}}
        job = app.api("/bulk", change)["id"]
        app.open("/rules")
        app.until(lambda: app.api("/links/rules")["clicks"] == 1)

        links = ["w" * 64, "rules", "rules/edit", "paused/history", "down"]
        links += ["hr%2Ftimed", "hr%2Ftimed/edit", "rules/route?country=DE"]
        sections = ["overview", "overview?range=1y", "transfer", "keys", "password", "reports", "blocklist", "accounts"]
        sections += [f"accounts/{account}", "domains", "domains/go.example.org", "settings", "audit", "workspaces"]
        sections += ["security", "security/second-factor", f"workspaces/{team}", f"keys?workspace={team}"]
        paths = ["/app", "/app?made=rules", "/app?tag=none", f"/app?workspace={team}", "/gate", "/rules+"]
        paths += ["/app?near=rulse", f"/app?all_workspaces=true&sort=last_clicked&tag={'t' * 64}"]
        paths += ["/app/tags", "/app/jobs", f"/app/jobs/{job}"]
        paths += [f"/app/links/{link}" for link in links]
        for path in [*paths, *(f"/app/{name}" for name in sections), "/app/sign-in"]:
            if path == "/app/sign-in":
                app.driver.delete_all_cookies()
            app.open(path)
            for width in (1280, 340):
                for scheme in ("light", "dark"):
                    with self.subTest(path=path, width=width, scheme=scheme):
                        app.emulate(width, scheme)
                        self.assertEqual(app.audit(), [])
            # The system's font can be wider than this machine's, and dates longer than today's.
            with self.subTest(path=path, text="wide"):
                app.driver.execute_script(WIDEN)
                self.assertEqual(app.audit(), [])

        # The audit must be able to fail.
        app.driver.execute_script("document.querySelector('h1').style.color = '#777'")
        self.assertRegex(app.audit()[0], "^contrast 3")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    Dashboard.binary = Path(sys.argv.pop(1)).resolve(strict=True)
    unittest.main(verbosity=2)
