"""A fresh `shortstop serve`, a loopback site to link to, and Chromium with no way out."""

import json
import os
import re
import shutil
import subprocess
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.ui import Select, WebDriverWait

T = TypeVar("T")

KEY = "an-admin-key-for-tests-0123456789abcdef"
EMAIL = "admin@example.org"
PASSWORD = "a long enough password"
ZONE = "Asia/Kolkata"
# Headless Chromium's own name is counted as a bot's.
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36"
AUDIT = (Path(__file__).parent / "audit.js").read_text()


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise RuntimeError(f"{name} is missing; see docs/dashboard.md")
    return path


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/slow":
            time.sleep(1.5)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b'<!doctype html><link rel="icon" href="data:,"><h1>Arrived')

    def log_message(self, *_: object) -> None:
        pass


class Harness(ExitStack):
    def start(self, binary: Path) -> None:
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.start_site()
        self.start_server(binary)
        self.start_browser()

    def start_site(self) -> None:
        site = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Site))
        threading.Thread(target=site.serve_forever, daemon=True).start()
        self.callback(site.shutdown)
        self.site = f"http://127.0.0.1:{site.server_port}"

    def start_server(self, binary: Path) -> None:
        # A copy, run outside the checkout, shows that the binary holds every asset.
        installed = shutil.copy(binary, self.folder)
        server = subprocess.Popen(
            [installed, "serve", "--listen", "127.0.0.1:0", "--data", "data"],
            cwd=self.folder,
            env={
                "SHORTSTOP_ADMIN_KEY": KEY,
                "SHORTSTOP_LOG": "warn",
                "SHORTSTOP_COUNTRY_HEADER": "x-country",
            },
            stdout=subprocess.PIPE,
            text=True,
        )
        self.enter_context(server)
        self.callback(server.terminate)
        for line in server.stdout:
            if link := re.search(r"http\S+/app/welcome\S+", line):
                self.welcome = link[0]
            if line.startswith("Listening on "):
                self.url = line.split()[-1]
                return
        raise RuntimeError("shortstop serve did not start")

    def start_browser(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        for flag in [
            "--headless=new",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 127.0.0.2",
            "--window-size=1280,1000",
            f"--user-agent={AGENT}",
        ]:
            options.add_argument(flag)
        options.add_experimental_option(
            "prefs",
            {
                "download.default_directory": str(self.folder),
                "profile.default_content_setting_values.automatic_downloads": 1,
                "credentials_enable_service": False,
            },
        )
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        # With the driver's path given, Selenium downloads nothing.
        service = Service(program("chromedriver"), env={**os.environ, "TZ": ZONE})
        self.driver = webdriver.Chrome(service=service, options=options)
        self.callback(self.driver.quit)

    def api(self, path: str, body: dict | None = None, method: str | None = None) -> dict:
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {KEY}"},
            method=method,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request) as answer:
            return json.loads(answer.read() or "null")

    def metrics(self) -> str:
        request = urllib.request.Request(f"{self.url}/api/metrics", headers={"Authorization": f"Bearer {KEY}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.read().decode()

    def until(self, check: Callable[[], T]) -> T:
        wait = WebDriverWait(self.driver, 60, 0.05, [WebDriverException])
        return wait.until(lambda _: check())

    def open(self, path: str) -> None:
        self.driver.get(self.url + path)

    def all(self, selector: str) -> list[WebElement]:
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector: str) -> WebElement:
        return self.until(lambda: self.all(selector))[0]

    def sees(self, text: str) -> None:
        self.until(lambda: text in self.one("body").text)

    def type(self, name: str, text: str) -> None:
        field = self.one(f'[name="{name}"]')
        field.clear()
        field.send_keys(text)

    def choose(self, name: str, label: str) -> None:
        Select(self.one(f'select[name="{name}"]')).select_by_visible_text(label)

    def press(self, label: str, within: str = "") -> None:
        """Clicks the visible button, link or fold with these words."""
        selector = f"{within} :is(button, a, summary)"
        found = self.until(lambda: [e for e in self.all(selector) if e.text == label])
        found[0].click()

    def confirm(self, label: str) -> None:
        self.press(label)
        self.press(label, within=":popover-open")

    def enter(self) -> None:
        self.driver.switch_to.active_element.send_keys(Keys.ENTER)

    def set_password(self) -> None:
        self.driver.get(self.welcome)
        self.type("email", EMAIL)
        self.type("password", PASSWORD)
        self.enter()
        self.sees("No links yet")

    def download(self, label: str, name: str) -> Path:
        self.press(label)
        path = self.folder / name
        self.until(lambda: path.exists() and path.stat().st_size)
        return path

    def decode_qr(self, image: Path) -> str:
        command = [program("zbarimg"), "--quiet", "--raw", "--nodbus", image]
        return subprocess.check_output(command, text=True).strip()

    def emulate(self, width: int, scheme: str) -> None:
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {**metrics, "mobile": False})
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})

    def audit(self) -> list[str]:
        return self.driver.execute_script(AUDIT)

    def console(self) -> list[str]:
        """The warnings and errors since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
