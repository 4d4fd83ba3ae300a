"""Workspaces and the ways to sign in, in Chromium. Usage: teams.py PATH-TO-SHORTSTOP [unittest options]"""

import base64
import hmac
import sys
import time
import unittest
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import glewlwyd
from harness import EMAIL, PASSWORD, Harness


def code(secret: str, periods_ahead: int) -> str:
    """By RFC 6238, apart from the server's library."""
    digest = hmac.digest(base64.b32decode(secret), (int(time.time()) // 30 + periods_ahead).to_bytes(8), "sha1")
    offset = digest[-1] & 15
    return f"{(int.from_bytes(digest[offset : offset + 4]) & 0x7FFFFFFF) % 10**6:06}"


class Teams(unittest.TestCase):
    binary = None

    def setUp(self) -> None:
        self.app = self.enterContext(Harness())
        self.app.start(self.binary)
        self.app.set_password()

    def give_password(self) -> None:
        self.app.sees("No password")
        self.app.type("email", EMAIL)
        self.app.type("password", PASSWORD)
        self.app.enter()

    def test_two_tabs_in_two_workspaces_do_not_cross(self) -> None:
        app, personal_tab = self.app, self.app.driver.current_window_handle
        app.type("url", f"{app.site}/personal")
        app.driver.switch_to.new_window("tab")
        app.open("/app")
        app.press("Personal")
        app.press("Manage workspaces")
        app.type("name", "Marketing")
        app.enter()
        app.sees("Viewers read")
        app.press("Import and export")
        (app.folder / "links.csv").write_text(f"url,alias\n{app.site}/imported,imported\n")
        app.one("#file").send_keys(str(app.folder / "links.csv"))
        app.one("#start").click()
        app.press("See your links")
        app.sees("Links in Marketing")
        app.sees("/imported")

        app.driver.switch_to.window(personal_tab)
        app.press("Shorten")
        app.press("QR code and clicks")
        self.assertEqual([link["url"] for link in app.api("/links")["links"]], [f"{app.site}/personal"])
        app.confirm("Move")
        app.sees("Link moved.")
        app.press("Links")
        app.sees("Links in Marketing")
        self.assertEqual((len(app.all("[data-link]")), app.api("/links")["links"], app.console()), (2, [], []))

    def test_a_second_factor_from_its_qr_code(self) -> None:
        app = self.app
        app.press("Security")
        app.press("Set up")
        app.one(".authenticator svg").screenshot(str(app.folder / "qr.png"))
        address = urlsplit(app.decode_qr(app.folder / "qr.png"))
        self.assertEqual(address[:2], ("otpauth", "totp"))
        [secret] = parse_qs(address.query)["secret"]
        app.type("code", code(secret, 0))
        app.type("password", PASSWORD)
        app.enter()
        app.sees("Keep these recovery codes")
        self.assertEqual(app.audit(), [])
        app.press("I have kept them")
        app.press("Sign out")
        self.give_password()
        app.type("code", code(secret, 1))
        self.assertEqual(app.audit(), [])
        app.enter()
        app.sees("No links yet")
        self.assertEqual(app.console(), [])

    def test_signing_in_through_glewlwyd(self) -> None:
        app, secret = self.app, "the-clients-secret"
        issuer = glewlwyd.start(app, secret)
        app.press("Sign-in")
        for name, text in {"issuer": issuer, "label": "Glewlwyd", "client_id": "shortstop", "scopes": "openid"}.items():
            app.type(name, text)
        app.type("client_secret", secret)
        app.type("allowed_domains", "example.org")
        app.press("Save changes")
        app.sees("Changes saved.")

        # It vouches for no address, so it opens no account by one.
        app.press("Sign out")
        app.press("Sign in with Glewlwyd")
        app.one("#username").send_keys(glewlwyd.USER)
        app.one("#password").send_keys(glewlwyd.PASSWORD)
        app.enter()
        app.press("Continue")
        app.sees("does not vouch for your e-mail address")

        self.give_password()
        app.press("Security")
        app.press("Join")
        app.press("Continue")
        app.sees("You can sign in with Glewlwyd")
        app.api("/settings", {"passwords": False}, "PATCH")
        app.press("Sign out")
        app.sees("Sign in with Glewlwyd")
        app.open("/app/keys")
        app.press("Sign in with Glewlwyd")
        app.press("Continue")
        app.sees("A key lets a program")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    Teams.binary = Path(sys.argv.pop(1)).resolve(strict=True)
    unittest.main(verbosity=2)
