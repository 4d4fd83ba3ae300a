"""Debian's Glewlwyd as a provider of single sign-on, on another loopback address and so another site."""

import json
import shutil
import socket
import sqlite3
import subprocess
import urllib.request
from contextlib import closing
from pathlib import Path

from harness import Harness, program

HOST = "127.0.0.2"
USER, PASSWORD = "ann", "her password at the provider"
SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
PAGES = Path("/usr/share/glewlwyd/webapp")
PAGE_SETTINGS = {"GlewlwydUrl": "", "ProfileUrl": "profile.html", "LoginUrl": "login.html", "lang": ["en"]}
SETTINGS = """
port={port}
bind_address="{host}"
external_url="{url}"
login_url="login.html"
api_prefix="api"
static_files_path="{folder}/pages/"
static_files_mime_types=({{extension=".html" mime_type="text/html"}}, {{extension=".css" mime_type="text/css"}},
  {{extension=".js" mime_type="text/javascript"}}, {{extension=".json" mime_type="application/json"}})
log_mode="console"
log_level="ERROR"
cookie_secure=0
session_key="GLEWLWYD"
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
hash_algorithm="SHA512"
database={{type="sqlite3" path="{folder}/glewlwyd.db"}}
"""


def launch(app: Harness) -> str:
    binary, folder = program("glewlwyd"), app.folder
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    url = f"http://{HOST}:{port}"
    with closing(sqlite3.connect(folder / "glewlwyd.db")) as database:
        database.executescript(SCHEMA.read_text())
    shutil.copytree(PAGES, folder / "pages", ignore=shutil.ignore_patterns("config.json"))
    (folder / "pages/config.json").write_text(json.dumps(PAGE_SETTINGS | {"GlewlwydUrl": f"{url}/"}))
    (folder / "glewlwyd.conf").write_text(SETTINGS.format(port=port, host=HOST, url=url, folder=folder))
    server = app.enter_context(subprocess.Popen([binary, "--config-file", folder / "glewlwyd.conf"]))
    app.callback(server.terminate)

    def is_listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, port)) == 0

    app.until(is_listening)
    return url


def start(app: Harness, client_secret: str) -> str:
    """With one user and the client `shortstop`. Returns the issuer."""
    url = launch(app)
    admin = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

    def post(path: str, body: dict) -> None:
        headers = {"Content-Type": "application/json"}
        admin.open(urllib.request.Request(f"{url}/api{path}", json.dumps(body).encode(), headers)).close()

    key = subprocess.check_output(["openssl", "genrsa", "2048"], text=True)
    public_key = subprocess.check_output(["openssl", "pkey", "-pubout"], input=key, text=True)
    parameters = {
        "iss": f"{url}/api/oidc",
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key,
        "cert": public_key,
        "jwks-show": True,
        "access-token-duration": 600,
        "refresh-token-duration": 600,
        "code-duration": 600,
        "refresh-token-rolling": False,
        "allow-non-oidc": False,
        "auth-type-code-enabled": True,
        "pkce-allowed": True,
        "pkce-required": True,
        "subject-type": "public",
        "name-claim": "mandatory",
        "email-claim": "mandatory",
        "allowed-scope": ["openid"],
    }
    for flow in ("token", "id-token", "none", "password", "client", "refresh"):
        parameters[f"auth-type-{flow}-enabled"] = flow == "id-token"
    client = {"client_id": "shortstop", "name": "Shortstop", "confidential": True, "client_secret": client_secret}
    client |= {"authorization_type": ["code"], "token_endpoint_auth_method": ["client_secret_basic"], "scope": []}
    post("/auth/", {"username": "admin", "password": "password"})
    post("/mod/plugin/", {"module": "oidc", "name": "oidc", "display_name": "OIDC", "parameters": parameters})
    post("/client/", client | {"redirect_uri": [f"{app.url}/app/sso/callback"]})
    post("/user/", {"username": USER, "password": PASSWORD, "email": "ann@example.org", "scope": ["openid"]})
    return parameters["iss"]
