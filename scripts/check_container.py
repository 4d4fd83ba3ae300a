#!/usr/bin/env python3
"""Builds the Dockerfile, and checks that the image serves, stops cleanly and keeps its data, also by Compose."""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from checking import REPOSITORY, expect, first_answer, request, run, shortstop_binary, step
from containers import Docker, installed, libraries, logs, published_port, unique_name

PORT = 8080
DESTINATION = "https://example.com/spring?from=poster"
BROWSER = {"user-agent": "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"}


def local_build_arguments(docker: Docker) -> list[str]:
    """Base images of this machine's files, and a debug binary built outside them."""
    (REPOSITORY / "dist").mkdir(exist_ok=True)
    binary = Path(docker.enter_context(tempfile.TemporaryDirectory(dir=REPOSITORY / "dist"))) / "shortstop"
    shutil.copy(shortstop_binary(), binary)
    arguments = {
        "BUILD_IMAGE": docker.image_of("build", installed("sh", "install")),
        "RUNTIME_IMAGE": docker.image_of("runtime", libraries(binary)),
        "BINARY": binary.relative_to(REPOSITORY),
    }
    return [f"--build-arg={name}={value}" for name, value in arguments.items()]


def build(docker: Docker, arguments: list[str]) -> str:
    # The first stage gets a name too, or its layers would be left behind.
    stage, image = (docker.remove_later("image", unique_name(purpose)) for purpose in ("stage", "image"))
    run("docker", "build", "--force-rm", "--tag", stage, "--target", "build", *arguments, ".")
    run("docker", "build", "--force-rm", "--tag", image, *arguments, ".")
    return image


def serve(docker: Docker, image: str, volume: str) -> tuple[str, int]:
    confined = ["--read-only", "--cap-drop", "ALL"]
    container = docker.start("serve", PORT, "--volume", f"{volume}:/data", *confined, image)
    port = published_port(container, PORT)
    first_answer(lambda: request(port, "GET", "/api/health", {}), lambda: logs(container)).json(200)
    return container, port


def check(docker: Docker, image: str) -> None:
    volume = docker.remove_later("volume", unique_name("data"))
    step("the first start")
    container, port = serve(docker, image, volume)
    expect("its user", run("docker", "inspect", "--format", "{{.Config.User}}", container).strip(), "65532:65532")
    printed = re.search(r"Bearer ([^\s\"]+)", logs(container)) or sys.exit("no admin key was printed")
    key = {"authorization": printed[0]}
    code = request(port, "POST", "/api/v1/links", key, {"url": DESTINATION}).json(201)["code"]
    run("docker", "exec", container, "shortstop", "backup", "/data/backup.db")
    request(port, "GET", f"/{code}", BROWSER).expect_redirect(DESTINATION)

    step("SIGTERM")
    run("docker", "stop", container)
    expect("its exit status", run("docker", "wait", container).strip(), "0")

    step("a new container on the same volume")
    container, port = serve(docker, image, volume)
    expect("the key is printed again", printed[1] in logs(container), False)
    expect("the clicks", request(port, "GET", f"/api/v1/links/{code}/stats", key).json(200)["clicks"], 1)
    request(port, "GET", f"/{code}", BROWSER).expect_redirect(DESTINATION)


def check_compose(docker: Docker, image: str) -> None:
    step("the Compose file")
    # The authority is a closed port inside the container, and the published ports are free ones on loopback.
    settings = [f"SHORTSTOP_IMAGE={image}", "SHORTSTOP_BASE_URL=https://go.example.org"]
    settings += ["SHORTSTOP_ACME_DIRECTORY=https://127.0.0.1:1", "HTTPS_ADDRESS=127.0.0.1:", "HTTP_ADDRESS=127.0.0.1:"]
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    compose = ["env", *settings, *program, "-p", unique_name("compose"), "-f", "deploy/compose.yaml"]
    expect("the authority is on loopback", "https://127.0.0.1:1" in run(*compose, "config"), True)
    docker.callback(run, *compose, "down", "--volumes")
    run(*compose, "up", "--detach", "--no-build")
    container = run(*compose, "ps", "--quiet").strip()
    port = published_port(container, PORT)
    answer = first_answer(lambda: request(port, "GET", "/sale", {}), lambda: logs(container))
    expect("plain HTTP", (answer.status, answer.headers.get("location")), (301, "https://go.example.org/sale"))
    expect("it serves TLS", "Listening on https://localhost:8443" in logs(container), True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--local-images", action="store_true", help="make base images and the binary on this Linux machine"
    )
    flags = parser.parse_args()
    with Docker() as docker:
        step("docker build")
        image = build(docker, local_build_arguments(docker) if flags.local_images else [])
        check(docker, image)
        check_compose(docker, image)
        step("passed")


if __name__ == "__main__":
    main()
