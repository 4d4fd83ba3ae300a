#!/usr/bin/env python3
"""Validates and builds the stack, then runs its functions in containers against a DynamoDB emulator.

It needs no AWS account, and uses none of your AWS settings.
"""

import argparse
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import boto3
from checking import (
    REPOSITORY,
    Answer,
    cargo_binary,
    expect,
    first_answer,
    request,
    run,
    shortstop_binary,
    step,
)
from containers import Docker, installed, libraries, logs, published_port
from deploying import check_deploy
from samtranslator.yaml_helper import yaml_parse  # type: ignore[import-untyped]

EMULATOR_IMAGE = "amazon/dynamodb-local"
EMULATOR_PORT = 8000
BASE_URL = "https://go.example.org"
# The version in provided.al2023. A base image made here may have a later one, and would not tell.
LAMBDA_GLIBC = (2, 34)


def event(name: str) -> Any:
    return json.loads((REPOSITORY / "events" / f"{name}.json").read_text())


TEMPLATE = yaml_parse((REPOSITORY / "template.yaml").read_text())
ENVIRONMENT = event("environment")["Parameters"]
TABLE = ENVIRONMENT["SHORTSTOP_TABLE"]
ORIGIN_HEADER = {"x-shortstop-origin": ENVIRONMENT["SHORTSTOP_ORIGIN_SECRET"]}
KEY_HEADER = {"authorization": event("create")["headers"]["authorization"]}


def isolate(folder: Path) -> None:
    """Keeps this process and its children away from AWS, and from the user's credentials."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "SHORTSTOP_")):
            del os.environ[name]
    # SAM has no switch for its weekly update check, but skips it if its settings record a recent one.
    (folder / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))
    os.environ.update(
        {
            "__SAM_CLI_APP_DIR": str(folder),
            "SAM_CLI_TELEMETRY": "0",
            "AWS_ACCESS_KEY_ID": "local",
            "AWS_SECRET_ACCESS_KEY": "local",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    )


def check_glibc(programs: list[Path]) -> None:
    expect("the functions built", len(programs), len(list(REPOSITORY.glob("functions/*/src/main.rs"))))
    for program in programs:
        code = program.read_bytes()
        needed = max((int(major), int(minor)) for major, minor in re.findall(rb"GLIBC_(\d+)\.(\d+)", code))
        print(f"   {program.parent.name}: {len(code) / 1e6:.1f} MB, glibc {needed[0]}.{needed[1]}")
        expect("Lambda has that glibc", needed <= LAMBDA_GLIBC, True)


def start_emulator(docker: Docker, network: str, local_images: bool) -> None:
    if local_images:
        build = ["--manifest-path", "tests/emulator/Cargo.toml", "--target-dir", "target/emulator"]
        emulator = cargo_binary("dynamodb-emulator", *build)
        image = docker.image_of("emulator", {"/bin/emulator": emulator} | libraries(emulator))
        # It lives for as long as its input is open.
        command = ["--interactive", image, "emulator", f"0.0.0.0:{EMULATOR_PORT}"]
    else:
        command = [EMULATOR_IMAGE, "-jar", "DynamoDBLocal.jar", "-inMemory", "-sharedDb", "-disableTelemetry"]
    container = docker.start("emulator", EMULATOR_PORT, "--network", network, "--network-alias", "dynamodb", *command)
    port = published_port(container, EMULATOR_PORT)
    first_answer(lambda: request(port, "GET", "/", {}), lambda: logs(container))
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{port}"


def create_table(name: str) -> None:
    table = TEMPLATE["Resources"]["Table"]["Properties"]
    shape = ["BillingMode", "AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes"]
    dynamodb: Any = boto3.client("dynamodb")
    dynamodb.create_table(TableName=name, **{field: table[field] for field in shape})
    dynamodb.update_time_to_live(TableName=name, TimeToLiveSpecification=table["TimeToLiveSpecification"])


def initialise(table: str) -> None:
    key = KEY_HEADER["authorization"].removeprefix("Bearer ")
    create_table(table)
    run(shortstop_binary(), "init", "--table", table, "--base-url", BASE_URL, "--admin-key", key)


def invoke(name: str, options: list[str]) -> Any:
    step(f"sam local invoke: {name}")
    command = ["sam", "local", "invoke", f"{name.title()}Function", "--event", f"events/{name}.json", *options]
    # SAM exits with 0 even when the function fails, or dies without an answer.
    return json.loads(run(*command, succeeded=lambda answer: bool(answer.strip()) and '"errorType"' not in answer))


def invoke_http(name: str, options: list[str]) -> Answer:
    result = invoke(name, options)
    return Answer(result["statusCode"], result["headers"], result.get("body", ""))


def check_invocations(options: list[str]) -> None:
    asked = json.loads(event("create")["body"])
    link = invoke_http("create", options).json(201)
    expect("the new link", (link["short_url"], link["url"]), (f"{BASE_URL}/{asked['alias']}", asked["url"]))
    visit = invoke_http("redirect", options)
    visit.expect_redirect(asked["url"])
    expect("its lifetime at the edge", visit.headers["cache-control"], "s-maxage=60, stale-if-error=240")
    expect("the list", invoke_http("list", options).json(200)["links"], [link])
    expect("the link, read back", invoke_http("manage", options).json(200), link)
    invoke("jobs", options)


def start_api(docker: Docker, options: list[str], log: Path) -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
    with log.open("w") as output:
        command = ["sam", "local", "start-api", "--port", str(port), *options]
        server = subprocess.Popen(command, cwd=REPOSITORY, stdout=output, stderr=output, start_new_session=True)
    docker.callback(server.wait)
    docker.callback(server.send_signal, signal.SIGTERM)
    first_answer(lambda: request(port, "GET", "/api/health", ORIGIN_HEADER), log.read_text).json(200)
    return port


def check_round_trip(port: int) -> None:
    destination = "https://example.com/caf%C3%A9?a=1&a=2#menu"
    link = request(port, "POST", "/api/v1/links", ORIGIN_HEADER | KEY_HEADER, {"url": destination}).json(201)
    request(port, "GET", f"/{link['code']}", ORIGIN_HEADER).expect_redirect(destination)
    newest = request(port, "GET", "/api/v1/links?limit=1", ORIGIN_HEADER | KEY_HEADER).json(200)
    expect("the newest link", newest["links"], [link])
    expect("a visit without the origin secret", request(port, "GET", f"/{link['code']}", {}).status, 403)


def stay(port: int, options: list[str]) -> None:
    headers = [word for header in (ORIGIN_HEADER | KEY_HEADER).items() for word in ("-H", ": ".join(header))]
    print(f"\n  {shlex.join(['curl', f'http://127.0.0.1:{port}/api/v1/links', *headers])}")
    print(f"  sam local invoke RedirectFunction --event events/redirect.json {shlex.join(options)}\n")
    input("Press Enter to stop. ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--local-images", action="store_true", help="make images from this Linux machine's files")
    parser.add_argument("--stay", action="store_true", help="afterwards, keep the API and the emulator running")
    flags = parser.parse_args()

    with Docker() as docker:
        folder = Path(docker.enter_context(tempfile.TemporaryDirectory()))
        isolate(folder)
        step("the emulator and its table")
        network = docker.network()
        start_emulator(docker, network, flags.local_images)
        initialise(TABLE)
        step("sam validate --lint")
        run("sam", "validate", "--lint")
        step("sam build, which takes minutes the first time")
        run("sam", "build")
        programs = sorted(REPOSITORY.glob(".aws-sam/build/*/bootstrap"))
        check_glibc(programs)
        step("sam deploy, against a mock")
        check_deploy(TEMPLATE["Parameters"])

        options = ["--docker-network", network, "--env-vars", "events/environment.json"]
        if flags.local_images:
            image = docker.image_of("lambda", installed("sh", "mv", "chmod") | libraries(*programs))
            docker.remove_later("image", f"{image}:rapid-x86_64")
            options += ["--invoke-image", image, "--skip-pull-image"]
        check_invocations(options)
        step("sam local start-api")
        port = start_api(docker, options, folder / "start-api.log")
        check_round_trip(port)
        step("passed")
        if flags.stay:
            stay(port, options)


if __name__ == "__main__":
    main()
