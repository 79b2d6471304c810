import json
from datetime import datetime, timedelta

import pytest

from edgekde.history import History
from tests.support.history import add_event


@pytest.fixture
def events(command, tmp_path):
    (tmp_path / "config.toml").write_text('history.folder = "kept"\n')
    return lambda *options: command("events", "--config", tmp_path / "config.toml", *options)


def test_events_are_listed_oldest_first_and_filtered(events, tmp_path):
    assert events() == (0, "", f"No events in {tmp_path / 'kept'}; a camera keeps them with `record = true`.\n")
    history, now = History(tmp_path / "kept"), datetime.now().astimezone().replace(microsecond=0)
    old = add_event(history, now - timedelta(days=3), b"jpeg", [b"one", b"two"], zones=["path"])
    new = add_event(history, now, camera="back", crossings=[{"line": "gate", "direction": "in"}])
    assert events()[1].splitlines() == [
        f"{now - timedelta(days=3):%Y-%m-%d %H:%M:%S}      4.0 s  front  path  {old.clips[0].path} and 1 more parts",
        f"{now:%Y-%m-%d %H:%M:%S}      4.0 s  back  gate in",
    ]

    def listed(*options):
        return [json.loads(line) for line in events("--json", *options)[1].splitlines()]

    paths = [str(clip.path) for clip in old.clips]
    assert listed()[0] == old.details | {"clip": paths[0], "clips": paths, "picture": str(old.picture.path)}
    for option in ("--camera=back", "--line=gate", "--since=yesterday", "--since=2h", "--last=1"):
        assert [event["id"] for event in listed(option)] == [new.id]
    for option in ("--zone=path", "--until=1d", f"--until={now:%Y-%m-%d}"):
        assert [event["id"] for event in listed(option)] == [old.id]
    assert events("--camera", "bak") == (1, "", "edgekde: there is no camera 'bak'; there are: back, front\n")


@pytest.mark.parametrize("option", ["--since=soon", "--until=99999999999d", "--last=0"])
def test_a_bad_filter_says_what_is_wanted(events, option, capsys):
    with pytest.raises(SystemExit):
        events(option)
    assert ": give " in capsys.readouterr().err
