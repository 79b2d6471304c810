"""Installed copies work away from the checkout. They borrow this environment's libraries, so nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import edgekde

CHECKOUT = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation")
USE_EVERY_GRAPH = """
import numpy, edgekde
for subtractor in (edgekde.Subtractor(), edgekde.KDESubtractor(), edgekde.ClusterPositionSubtractor()):
    for _ in range(60):
        assert subtractor.apply(numpy.full((48, 64, 3), 90, "uint8")).shape == (48, 64)
print(edgekde.__file__)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(tmp_path):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, CHECKOUT)
    return next(tmp_path.glob("edgekde-*.whl"))


def git_url(tmp_path):
    """A repository of what the checkout would commit now."""
    repository = tmp_path / "repository"
    shutil.copytree(CHECKOUT, repository, symlinks=True, ignore=shutil.ignore_patterns(".git", ".*env*", ".*cache"))
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        run(*git, *command)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_works_outside_the_checkout(package, tmp_path, passing_video):
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--target", site, package(tmp_path))
    # -S leaves out the editable install's path file, so nothing can be found in the checkout.
    libraries = [path for path in sys.path if path.endswith("-packages")]
    away = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), *libraries])}}
    python = (sys.executable, "-S")

    assert run(*python, "-c", USE_EVERY_GRAPH, **away).startswith(str(site))
    assert "[mqtt]" in run(*python, site / "bin/edgekde", "check", "--example", **away)
    event = json.loads(run(*python, site / "bin/edgekde", "scan", passing_video, "--json", **away))
    assert event["announced"] == pytest.approx(next(edgekde.scan(passing_video)).announced, abs=0.001)
