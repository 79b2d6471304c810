"""The quick checks of the unit, the installer, the locks and the image. tools/check-* run the real things."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from edgekde.cli import health
from edgekde.config import load_config

CHECKOUT = Path(__file__).parents[2]
UNIT = (CHECKOUT / "systemd/edgekde.service").read_text()
PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
PYTHON = (CHECKOUT / ".python-version").read_text().strip()
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def run(*command, **env):
    env = {**os.environ, **{name: str(value) for name, value in env.items()}}
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def locked(name):
    lines = (CHECKOUT / "tools/locks" / name).read_text().replace("\\\n", " ").splitlines()
    entries = [line.partition("--hash=sha256:") for line in lines if not line.startswith("#")]
    assert all(hashes and "://" not in text for text, _, hashes in entries)
    return [Requirement(text) for text, _, _ in entries]


@needs_systemd
def test_the_unit_is_valid_and_hardened_with_and_without_the_drop_in():
    done = run(CHECKOUT / "tools/check-unit")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(\w+): verified", done.stdout) == ["pi", "jetson"]


@needs_systemd
@pytest.mark.parametrize(("old", "new"), [("ProtectHome=", "ProtectHoem="), ("User=edgekde", "")])
def test_the_check_refuses_a_misspelt_key_and_a_weaker_unit(old, new, tmp_path):
    (unit := tmp_path / "unit").write_text(UNIT.replace(old, new))
    assert run(CHECKOUT / "tools/check-unit", UNIT=unit).returncode == 1


def test_the_unit_and_the_program_agree():
    settings = dict(re.findall(r"^(\w+)=(.*)$", UNIT, re.MULTILINE))
    assert str(os.EX_CONFIG) in settings["RestartPreventExitStatus"].split()
    assert float(settings["WatchdogSec"]) == health.STALLED_S


def test_the_installer_explains_itself_on_32_bits(tmp_path):
    # With nothing else on its PATH, it could change nothing even if it went on.
    (getconf := tmp_path / "getconf").write_text("#!/bin/sh\necho 32\n")
    getconf.chmod(0o755)
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    done = run(shutil.which("bash"), CHECKOUT / "systemd/install", PATH=tmp_path)
    assert done.returncode == 1
    assert "this system is 32-bit" in done.stderr
    assert "Raspberry Pi OS (64-bit)" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--sauce=rtsp://admin:marker@camera.invalid"], "unknown argument --sauce"),
        (["rtsp://admin:marker@camera.invalid"], "unknown argument rtsp://***@camera.invalid"),
        (["--source", "--broker", "broker.invalid"], "--source needs a value"),
        (["secret", "../name"], "give one NAME"),
        (["uninstall", "--prune"], "takes --purge"),
    ],
)
def test_the_installer_refuses_bad_arguments_before_it_acts(arguments, cause, tmp_path):
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    done = run(shutil.which("bash"), CHECKOUT / "systemd/install", *arguments, PATH=tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "marker" not in done.stderr


def first_config(path, **answers):
    return run(sys.executable, CHECKOUT / "systemd/first_config.py", path, path.parent / "state", **answers)


def test_the_first_config_keeps_the_users_text_and_is_private(tmp_path):
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials/mqtt-password").write_text("secret\n")
    source, user = 'rtsp://admin:a"b\\c@camera.invalid/é', 'pi "🙂"'
    done = first_config(path := tmp_path / "c.toml", SOURCE=f" {source} ", BROKER="mqtts://b.invalid", BROKER_USER=user)
    assert done.returncode == 0, done.stderr
    assert tomllib.loads(path.read_text(encoding="utf-8"))["cameras"] == {"camera": {"source": source}}
    mqtt = load_config(path).mqtt
    assert (mqtt.address, mqtt.username, mqtt.read_password()) == ("b.invalid:8883", user, "secret")
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("source", "broker", "cause"),
    [("gone.mp4", "b.invalid", "gone.mp4 does not exist"), ("0", "pi:marker@b.invalid", "--broker-user")],
)
def test_a_faulty_first_config_is_not_written(source, broker, cause, tmp_path):
    done = first_config(tmp_path / "c.toml", SOURCE=source, BROKER=broker)
    assert done.returncode == os.EX_CONFIG
    assert cause in done.stderr
    assert "marker" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_everything_names_the_same_python():
    assert PYPROJECT["project"]["requires-python"] == f">={PYTHON}"
    assert f"/python:{PYTHON}-" in (CHECKOUT / "Dockerfile.arm64").read_text()


def test_the_locks_meet_pyproject():
    """If not, run tools/lock."""
    project = PYPROJECT["project"]
    wanted = {
        "runtime.txt": project["dependencies"] + project["optional-dependencies"]["web"],
        "build.txt": PYPROJECT["build-system"]["requires"],
        "uv.txt": ["uv"],
    }
    for name, requirements in wanted.items():
        versions = {pin.name: next(iter(pin.specifier)).version for pin in locked(name)}
        for requirement in map(Requirement, requirements):
            assert versions[canonicalize_name(requirement.name)] in requirement.specifier


def test_every_shipped_library_has_its_licence_stated():
    extras = PYPROJECT["project"]["optional-dependencies"]
    names = {pin.name for pin in locked("runtime.txt")}
    names |= {Requirement(text).name for extra in extras.keys() - {"dev"} for text in extras[extra]}
    assert not names - set(re.findall("`([^`]+)`", (CHECKOUT / "docs/licences.md").read_text(encoding="utf-8")))


def test_the_build_is_given_all_that_it_copies():
    dockerfile = (CHECKOUT / "Dockerfile.arm64").read_text()
    copied = {path for line in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.MULTILINE) for path in line.split()}
    assert copied == set(re.findall("^!(.*)$", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE))
    assert json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)$", dockerfile, re.MULTILINE)[1]) == ["edgekde", "health"]


def test_the_compose_example_has_a_valid_config():
    assert load_config(CHECKOUT / "docs/compose/config/edgekde.toml", complete=False).mqtt.host == "mosquitto"
