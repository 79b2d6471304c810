import json
import os
import resource
import subprocess

import pytest

from edgekde.cli import COMMANDS, main
from tests.support.daemon import EDGEKDE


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
