"""Runs the documented `sam deploy` against a mock of CloudFormation and S3, as far as its change set."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Collection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

from checking import REPOSITORY, expect

# What SAM looks for in its own stack, which holds the bucket. The live stack gets the same.
STACK = """<Stacks><member><StackName>any</StackName><StackStatus>UPDATE_COMPLETE</StackStatus>
<Tags><member><Key>ManagedStackSource</Key><Value>AwsSamCli</Value></member></Tags>
<Outputs><member><OutputKey>SourceBucket</OutputKey><OutputValue>uploads</OutputValue></member></Outputs>
</member></Stacks>"""
REFUSAL = "<ErrorResponse><Error><Code>Mock</Code><Message>far enough</Message></Error></ErrorResponse>"


def requested_values(folder: Path, parameters: Collection[str], *flags: str) -> dict[str, str] | None:
    """The values that a deploy gives a live stack, apart from those it keeps. None if it asks for no change set."""
    change_sets: list[dict[str, str]] = []
    members = "".join(f"<member><ParameterKey>{name}</ParameterKey></member>" for name in parameters)
    results = {"DescribeStacks": STACK, "GetTemplateSummary": f"<Parameters>{members}</Parameters>"}

    class Aws(BaseHTTPRequestHandler):
        def answer(self, status: int, body: str) -> None:
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def do_HEAD(self) -> None:
            """Every file is in the bucket already."""
            self.answer(200, "")

        def do_POST(self) -> None:
            form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
            if (action := form["Action"]) in results:
                self.answer(200, f"<Response><{action}Result>{results[action]}</{action}Result></Response>")
            else:
                change_sets.append(form)
                self.answer(400, REFUSAL)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Aws) as server:
        threading.Thread(target=server.serve_forever).start()
        environment = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"}
        try:
            # With no input, a question would end it early.
            command = ["sam", "deploy", *flags]
            subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True, check=False)
        finally:
            server.shutdown()
    if not change_sets:
        return None
    [form] = change_sets
    expect("the request", (form["Action"], form["ChangeSetType"]), ("CreateChangeSet", "UPDATE"))
    sent = {name: field.removesuffix("ParameterKey") for field, name in form.items() if field.endswith("ParameterKey")}
    expect("the parameters named", set(sent), set(parameters))
    changed = {name: member for name, member in sent.items() if form.get(f"{member}UsePreviousValue") != "true"}
    return {name: form.get(f"{member}ParameterValue", "") for name, member in changed.items()}


def check_deploy(parameters: Collection[str]) -> None:
    """After `sam build`."""
    expect("what a plain deploy changes", requested_values(REPOSITORY, parameters), {})
    names = "go.example.org,go.example.net"
    flags = ["--parameter-overrides", f"DomainNames={names}", 'AlarmEmail=""']
    overridden = requested_values(REPOSITORY, parameters, *flags)
    expect("what a deploy with values changes", overridden, {"DomainNames": names, "AlarmEmail": ""})
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(REPOSITORY / "functions", Path(folder) / "functions")
        for name in ("template.yaml", "samconfig.toml"):
            shutil.copy(REPOSITORY / name, folder)
        expect("what a deploy without a build asks for", requested_values(Path(folder), parameters), None)
