#!/usr/bin/env python3
"""Checks that crates depend only on the layers below them, that no files import each other in a circle,
and that no manifest turns off tests that exist."""

import graphlib
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BELOW_WEB = ("shared", "service", "web/common", "web/redirect")
# A folder, and the folders that it may depend on. The first that fits decides.
LAYERS = {
    "shared": (),
    "service": ("shared",),
    "web/redirect": ("shared",),
    "web/": (*BELOW_WEB, "adapters/link-files"),
    "adapters/": ("shared", "service", "adapters/http-client"),
    "functions/": ("shared", "service", "web/", "adapters/", "functions/host"),
    "server": ("shared", "service", "web/", "adapters/"),
    "cli": ("shared", "service", "web/redirect", "adapters/", "server"),
}
# Crates and features that only the command needs, and that would slow a cold start.
FOR_OPERATORS = ("aws-sdk-sso", "aws-sdk-signin", "credentials-process", "shortstop-aws-stack")

Name = tuple[str, ...]


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def misplaced_dependencies(folder: str, package: Any) -> Iterator[str]:
    allowed = next(below for layer, below in LAYERS.items() if folder.startswith(layer))
    for dependency in package["dependencies"]:
        if "path" in dependency and not str(Path(dependency["path"]).relative_to(ROOT)).startswith(allowed):
            yield f"{folder} must not depend on {dependency['name']}"


def skipped_tests(folder: str, package: Any) -> Iterator[str]:
    """A crate without tests turns them off, to save building them. One that gains some must turn them on."""
    text = "".join(file.read_text() for file in (ROOT / folder / "src").rglob("*.rs"))
    for kind, sign in [("test", r"#\[cfg\(test\)\]"), ("doctest", r"(?m)^\s*//[/!] ```")]:
        if re.search(sign, text) and not any(target[kind] for target in package["targets"]):
            yield f"{folder} has tests that `{kind} = false` skips"


def names(text: str) -> Iterator[Name]:
    """`a::{b, c}` gives `a::b` and `a::c`."""
    for path, group in re.findall(r"(\w+(?:::\w+)*)(?:::\{([^}]*)\})?", text):
        for item in group.rstrip(", \n").split(",") if group else [""]:
            yield (*path.split("::"), *re.findall(r"\w+", item.split(" as ")[0]))


class Crate:
    def __init__(self, source: Path) -> None:
        self.texts: dict[Name, str] = {}
        for file in source.rglob("*.rs"):
            module = tuple(part for part in file.relative_to(source).with_suffix("").parts if part != "mod")
            code = re.sub(r"(?m)^\s*//.*", "", file.read_text().split("#[cfg(test)]")[0])
            self.texts[() if module in [("lib",), ("main",)] else module] = code

    def defining(self, module: Name, name: Name) -> Name | None:
        """The module that defines what `module` calls `name`, through any re-exports. None outside the crate."""
        if name[0] not in ("crate", "super", "self") and (len(name) == 1 or (*module, name[0]) not in self.texts):
            return None
        for part in name:
            if part in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[part]
            elif (*module, part) in self.texts:
                module = (*module, part)
            else:
                exports = " ".join(re.findall(r"pub(?:\(\w+\))? use ([^;]*);", self.texts[module]))
                origin = next((export for export in names(exports) if export[-1] == part), None)
                return (origin and self.defining(module, origin)) or module
        return module

    def circle(self) -> list[str]:
        imports = {}
        for module, text in self.texts.items():
            used = names(re.sub(r"pub(\([^)]+\))? use [^;]*;|pub\([^)]+\)", "", text))
            imports[module] = {found for name in used if (found := self.defining(module, name)) not in (None, module)}
        try:
            graphlib.TopologicalSorter(imports).prepare()
        except graphlib.CycleError as error:
            return ["::".join(module) or "crate" for module in reversed(error.args[1])]
        return []


def main() -> None:
    faults: list[str] = []
    for package in json.loads(cargo("metadata", "--no-deps", "--format-version", "1"))["packages"]:
        folder = str(Path(package["manifest_path"]).parent.relative_to(ROOT))
        if folder != "tests":
            faults.extend(misplaced_dependencies(folder, package))
            faults.extend(skipped_tests(folder, package))
            if circle := Crate(ROOT / folder / "src").circle():
                faults.append(f"{folder} has a circle of imports: {' -> '.join(circle)}")
    if "shortstop-service" in cargo("tree", "--package", "shortstop-redirect-function", "--edges", "normal"):
        faults.append("the redirect function must not depend on shortstop-service")
    for main_file in ROOT.glob("functions/*/src/main.rs"):
        name = main_file.parents[1].name
        linked = cargo("tree", "--package", f"shortstop-{name}-function", "--edges", "normal", "--format", "{p} {f}")
        faults.extend(f"the {name} function must not link {part}" for part in FOR_OPERATORS if part in linked)
    raise SystemExit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
