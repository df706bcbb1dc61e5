"""Maturin's build backend, with the native `unstall` program added to each wheel.

Maturin builds a module or a program, but not both, and a command that starts Python first is slow to answer.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import maturin
from maturin import build_sdist, prepare_metadata_for_build_editable, prepare_metadata_for_build_wheel

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

Settings = Mapping[str, object] | None

# Maturin packs the folder of this name, and an installer puts its `scripts` on PATH.
DATA = Path("unstall._native.data")

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _program_in_place(config_settings):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _program_in_place(config_settings):
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


@contextmanager
def _program_in_place(settings: Settings) -> Iterator[None]:
    program = _build_program(settings)
    (DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(program, DATA / "scripts")
        yield
    finally:
        shutil.rmtree(DATA)


def _build_program(settings: Settings) -> str:
    # With the module's manifest and options, the two builds share every crate.
    manifest = maturin.get_config()["manifest-path"]
    command = ["cargo", "build", "--manifest-path", manifest, "--package", "unstall", "--bin", "unstall"]
    command += ["--message-format", "json-render-diagnostics", *_cargo_options(settings)]
    built = subprocess.run(command, stdout=subprocess.PIPE)
    if built.returncode:
        sys.exit(built.returncode)
    messages = map(json.loads, built.stdout.splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))


def _cargo_options(settings: Settings) -> list[str]:
    """Returns those of the user's options for maturin that say how to compile."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    for option in ("--target", "--target-dir", "--jobs"):
        parser.add_argument(option)
    for switch in ("--locked", "--offline", "--frozen"):
        parser.add_argument(switch, action="store_true")
    known, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(settings))
    given = {"--" + name.replace("_", "-"): value for name, value in vars(known).items() if value}
    return [option if value is True else f"{option}={value}" for option, value in given.items()]
