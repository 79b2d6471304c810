"""SIGHUP applies a good config and refuses a bad one. At a start, a bad one gets the status that stops restarts."""

import os
import signal

import onnxruntime
import pytest

from tests.support.broker import assert_whole

AVAILABLE = "edgekde/test/available"
PROVIDERS = {"tensorrt": "TensorrtExecutionProvider", "cuda": "CUDAExecutionProvider"}
MISSING = next(name for name, full_name in PROVIDERS.items() if full_name not in onnxruntime.get_available_providers())


@pytest.fixture
def reload(daemon, systemd):
    def reload():
        """Returns the status that the daemon reports once it is ready again."""
        count = len(systemd.said("READY"))
        daemon.process.send_signal(signal.SIGHUP)
        return systemd.wait_for("READY", count + 1)["STATUS"]

    return reload


def test_reloads_mid_event(broker, daemon, systemd, reload, pacing_video, quiet_video):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": pacing_video}}).start(env=systemd.env)
    subscriber.wait_for("edgekde/test/door/motion", "ON")
    assert reload() == "Watching door as test"
    assert "has not changed" in daemon.log

    # More of them than the log's rate limit would pass.
    for number in range(4):
        daemon.configure(broker, {"door": {"source": pacing_video, f"sensitivty{number}": 1}})
        assert "refused" in reload()
        assert f"cameras.door.sensitivty{number}" in daemon.log
    (daemon.folder / "config.toml").unlink()
    assert "refused" in reload()
    daemon.configure(broker, {"door": {"source": pacing_video, "provider": MISSING}})
    assert "refused" in reload()
    assert f"provider {MISSING} is not in this build" in daemon.log
    subscriber.catch_up()
    assert subscriber.texts(AVAILABLE) == ["online"]
    assert subscriber.texts("edgekde/test/door/motion") == ["OFF", "ON"]

    daemon.configure(broker, {"yard": {"source": quiet_video}})
    assert reload() == "Watching yard as test"
    assert len(systemd.said("RELOADING")) == 8
    subscriber.wait_until(lambda: subscriber.texts(AVAILABLE) == ["online", "offline", "online"])
    assert_whole(subscriber.events())
    assert not [topic for topic in broker.retained() if "/door/" in topic]
    daemon.stop()


def test_a_config_that_fails_only_as_it_runs_is_taken_back(broker, daemon, systemd, reload, quiet_video, tmp_path):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": quiet_video}}).start(env=systemd.env)
    systemd.wait_for("READY")
    (empty := tmp_path / "empty.mp4").touch()
    daemon.configure(broker, {"yard": {"source": empty}})
    assert reload() == "Watching yard as test"
    assert systemd.wait_for("READY", 3)["STATUS"].startswith("Watching door as test; the new config was refused")
    assert "empty.mp4" in daemon.log
    subscriber.wait_until(lambda: broker.retained().get(AVAILABLE) == "online")
    daemon.stop()


def test_the_last_of_many_quick_reloads_wins_and_a_stop_beats_one(broker, daemon, systemd, quiet_video):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": quiet_video}}).start(env=systemd.env)
    systemd.wait_for("READY")
    for number in range(1, 7):
        daemon.configure(broker, {f"camera {number}": {"source": quiet_video}})
        daemon.process.send_signal(signal.SIGHUP)
        systemd.wait_for("RELOADING", number)
    subscriber.wait_for("edgekde/test/camera 6/status")
    daemon.configure(broker, {"door": {"source": quiet_video}})
    daemon.process.send_signal(signal.SIGHUP)
    daemon.stop()
    subscriber.wait_until(lambda: broker.retained().get(AVAILABLE) != "online")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [({"provider": MISSING}, f"cameras.door: provider {MISSING} is not in this build"), ({"fps": 0}, "door.fps")],
)
def test_a_bad_start_is_one_line_and_touches_nothing(broker, daemon, systemd, quiet_video, setting, cause):
    daemon.configure(broker, {"door": {"source": quiet_video, **setting}}).start(env=systemd.env)
    assert daemon.wait() == os.EX_CONFIG
    (line,) = daemon.log.splitlines()
    assert cause in line
    assert not systemd.messages
    assert not daemon.state_dir.exists()
    assert "New connection" not in broker.log
