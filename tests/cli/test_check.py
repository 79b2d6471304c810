import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from edgekde.cli import COMMANDS, main
from tests.support.daemon import EDGEKDE
from tests.support.waiting import wait_until

MIGRATING = (Path(__file__).parents[2] / "docs/migrating.md").read_text()


def test_the_example_has_no_faults(tmp_path, capsys):
    assert main(["check", "--example"]) == 0
    (tmp_path / "config.toml").write_text(capsys.readouterr().out)
    assert main(["check", str(tmp_path / "config.toml")]) == 0
    assert capsys.readouterr().out == "No faults. Broker: localhost:1883. Cameras: front.\n"


@pytest.mark.parametrize("command", ["check", "run"])
def test_each_fault_gets_a_line(tmp_path, capsys, monkeypatch, command):
    (tmp_path / "config.toml").write_text("[cameras.a]\nsorce = 0")
    monkeypatch.setenv("EDGEKDE_CONFIG", str(tmp_path / "config.toml"))
    assert main([command]) == os.EX_CONFIG
    keys = [line.split(": ")[2] for line in capsys.readouterr().err.splitlines()]
    assert keys == ["cameras.a.source", "cameras.a.sorce", "mqtt.host"]


def test_the_settings_in_force_are_shown_without_secrets(capsys, monkeypatch):
    monkeypatch.setenv("EDGEKDE_MQTT__USERNAME", "pi")
    monkeypatch.setenv("EDGEKDE_MQTT__PASSWORD", "Zq7")
    assert main(["check", "--show", "--source", "rtsp://u:Zq7@camera.test/?key=Zq7", "--broker", "b.test"]) == 0
    shown = capsys.readouterr().out
    assert json.loads(shown)["mqtt"]["username"] == "pi"
    assert "Zq7" not in shown


@pytest.mark.parametrize("before", [[], ["run"]])
def test_a_misplaced_address_is_not_repeated_with_its_password(capsys, before):
    with pytest.raises(SystemExit, match="2"):
        main([*before, "rtsp://u:Zq7@camera.test/"])
    assert "Zq7" not in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: edgekde {command}" in capsys.readouterr().out


def test_an_endless_config_is_refused_under_a_memory_cap():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))

    done = subprocess.run([*EDGEKDE, "check", "/dev/zero"], preexec_fn=cap, capture_output=True, text=True)
    assert done.stderr == "edgekde: /dev/zero: is larger than 256 KiB, so it cannot be a config file\n"


def test_a_name_that_the_locale_cannot_spell(tmp_path):
    (tmp_path / "config.toml").write_text('mqtt.host = "h"\ncameras."Entrée".source = 0', encoding="utf-8")
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*EDGEKDE, "check", tmp_path / "config.toml"], env=env, capture_output=True, text=True)
    assert done.stdout.endswith("Entr\\xe9e.\n")


def test_a_provider_that_is_missing_is_a_fault(capsys, monkeypatch):
    monkeypatch.setenv("EDGEKDE_DEFAULTS__PROVIDER", "tensorrt")
    assert main(["check", "--source", "0", "--broker", "127.0.0.1"]) == os.EX_CONFIG
    assert "provider tensorrt" in capsys.readouterr().err


def test_every_key_of_motion_and_frigate_in_the_manual_is_pointed_there(command, tmp_path):
    cells = re.findall(r"^\| (.*?) \|", MIGRATING, re.MULTILINE)
    keys = {key.split(".")[-1] for cell in cells for key in re.findall(r"`([a-z_.]+)`(?! with)", cell)}
    keys -= {"rotate", "fps", "record"}  # These are ours too.
    (tmp_path / "a.toml").write_text("mqtt.host = 'h'\n[cameras.a]\nsource = 0\n" + "".join(f"{k} = 1\n" for k in keys))
    advice = dict(re.findall(r"cameras\.a\.(\w+): unknown key; (.*)", command("check", tmp_path / "a.toml")[2]))
    assert len(keys) > 40
    assert {key for key, text in advice.items() if "docs/migrating.md" in text} == keys
    assert advice["mask_file"].startswith("give it as mask_file under [cameras.NAME.ignore.NAME]")
    assert advice["event_gap"].startswith("did you mean off_delay_s?")


def test_the_example_for_people_from_motion_has_no_faults(command, tmp_path):
    (tmp_path / "a.toml").write_text(re.findall(r"```toml\n(.*?)```", MIGRATING, re.DOTALL)[0])
    (tmp_path / "mask.pgm").write_bytes(b"P5 2 1 255 \x00\xff")
    assert command("check", tmp_path / "a.toml", "--broker", "h")[0] == 0


def test_the_hooks_in_the_manual_are_run_with_the_cameras_name_as_text(broker, tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", MIGRATING, re.DOTALL)
    for hook in ("on_event_start", "on_event_end"):
        (tmp_path / hook).write_text(f'#!/bin/sh\necho "$1|$2" > {hook}.ran\n')
        (tmp_path / hook).chmod(0o755)
    publisher = broker.subscribe()
    for kind in ("update", "new", "end"):
        event = {"type": kind, "camera": "a; $b", "id": kind}
        publisher.publish(f"edgekde/n/{kind}/events", json.dumps(event), retain=True)
    with subprocess.Popen([sys.executable, "-c", example, "127.0.0.1", str(broker.port)], cwd=tmp_path) as hooks:
        try:
            wait_until(lambda: {file.read_text() for file in tmp_path.glob("*.ran")} == {"a; $b|new\n", "a; $b|end\n"})
        finally:
            hooks.kill()
