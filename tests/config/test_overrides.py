import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgekde.config import CameraConfig, load_config
from edgekde.config.overrides import FILE_NAME, Overrides
from edgekde.types import InputError
from tests.support.areas import rectangle


def start(folder, name="door", **keys):
    overrides = Overrides(folder, {name: CameraConfig(source="0", **keys)})
    overrides.save()
    return overrides


def changed(folder, changes, **keys):
    overrides = start(folder, **keys)
    overrides.change("door", changes)
    overrides.save()
    return overrides


def test_a_change_lasts_until_the_same_setting_is_edited_and_then_never_returns(tmp_path):
    changed(tmp_path, {"sensitivity": 0.9, "enabled": False}, sensitivity=0.3)
    assert json.loads((tmp_path / FILE_NAME).read_text())["version"] == 1
    assert start(tmp_path, sensitivity=0.3, off_delay_s=9).in_force["door"].sensitivity == 0.9
    edited = start(tmp_path, sensitivity=0.4)
    assert (edited.in_force["door"].sensitivity, edited.in_force["door"].enabled) == (0.4, False)
    assert edited.notes == ["the change to cameras.door.sensitivity is dropped: the config has been edited since"]
    assert start(tmp_path, sensitivity=0.3).in_force["door"].sensitivity == 0.3


def test_writing_down_the_default_is_an_edit(tmp_path):
    changed(tmp_path, {"enabled": False})
    assert start(tmp_path, enabled=True).in_force["door"].enabled


def test_editing_one_zone_leaves_the_drawing_of_others(tmp_path):
    zones = {"edited": rectangle(), "deleted": rectangle()}
    changed(tmp_path, {"zones": {"edited": rectangle(0.1), "deleted": None, "drawn": rectangle(0.2)}}, zones=zones)
    in_force = start(tmp_path, zones={**zones, "edited": rectangle(0.3)}).in_force["door"].zones
    assert {name: zone.points[0][0] for name, zone in in_force.items()} == {"edited": 0.3, "drawn": 0.2}


def test_a_run_without_a_camera_keeps_its_changes(tmp_path):
    changed(tmp_path, {"sensitivity": 0.9})
    other = start(tmp_path, "yard")
    other.change("yard", {"enabled": False})
    other.save()
    assert start(tmp_path).in_force["door"].sensitivity == 0.9


@pytest.mark.parametrize(
    "bad",
    [
        {"sensitivity": 2},
        {"sensitivity": True},
        {"enabled": None},
        {"source": "1"},
        {"zones": []},
        {"zones": {"a/b": rectangle()}},
        {"ignore": {"a": rectangle(min_area=0.1)}},
        {"zones": {str(number): rectangle() for number in range(33)}},
    ],
)
def test_a_fault_refuses_the_whole_change(tmp_path, bad):
    overrides = start(tmp_path)
    with pytest.raises(InputError):
        overrides.change("door", {"zones_only": True, **bad})
    overrides.save()
    assert (overrides.in_force["door"].zones_only, list(tmp_path.iterdir())) == (False, [])


def test_the_lines_can_be_pasted_into_a_config(tmp_path):
    changes = {"enabled": False, "zones": {'Entrée "a"': rectangle(min_area=0.00001)}, "ignore": {"b": rectangle()}}
    overrides = changed(tmp_path, changes)
    (tmp_path / "config.toml").write_text("\n".join(['cameras.door.source = "0"', *overrides.lines()]), "utf-8")
    assert load_config(tmp_path / "config.toml", complete=False).cameras == overrides.in_force


@pytest.mark.parametrize("content", [b"", b"\xff", b"[]", b'{"version": 1, "cameras": 3}', b'{"version": "a"}'])
def test_a_damaged_file_is_told_and_set_aside(tmp_path, content):
    (tmp_path / FILE_NAME).write_bytes(content)
    assert "is damaged" in changed(tmp_path, {"sensitivity": 0.9}).notes[0]
    assert (tmp_path / "overrides.damaged").read_bytes() == content
    assert start(tmp_path).in_force["door"].sensitivity == 0.9


def test_a_newer_file_is_left_alone(tmp_path):
    (tmp_path / FILE_NAME).write_text('{"version": 2}')
    with pytest.raises(InputError, match="newer edgekde"):
        changed(tmp_path, {"sensitivity": 0.9})
    assert (tmp_path / FILE_NAME).read_text() == '{"version": 2}'


def test_a_write_that_fails_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(_fd):
        raise OSError(28, os.strerror(28))

    changed(tmp_path, {"sensitivity": 0.9})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        changed(tmp_path, {"sensitivity": 0.1})
    assert [path.name for path in tmp_path.iterdir()] == [FILE_NAME]
    assert start(tmp_path).in_force["door"].sensitivity == 0.9


_areas = st.dictionaries(st.sampled_from("abc"), st.none() | st.floats(0, 0.9).map(rectangle))
_changes = st.fixed_dictionaries(
    {}, optional={"enabled": st.booleans(), "sensitivity": st.floats(0, 1), "zones": _areas, "ignore": _areas}
)


@given(changes=st.lists(_changes, max_size=5))
def test_a_restart_finds_what_was_in_force(tmp_path_factory, changes):
    folder, keys = tmp_path_factory.mktemp("state"), {"zones": {"a": rectangle()}, "sensitivity": 1}
    overrides = start(folder, **keys)
    for change in changes:
        overrides.change("door", change)
    overrides.save()
    restarted = start(folder, **keys)
    assert (restarted.in_force, restarted.notes) == (overrides.in_force, [])


def test_privacy_areas_and_lines_are_changed_and_kept_as_zones_are(tmp_path):
    changed(tmp_path, {"privacy": {"window": rectangle(0.5)}, "lines": {"gate": {"points": [[0, 0.6], [1, 0.6]]}}})
    in_force = start(tmp_path).in_force["door"]
    assert (list(in_force.privacy), in_force.lines["gate"].points) == (["window"], ((0, 0.6), (1, 0.6)))
    assert "fps" not in in_force.model_fields_set


def test_a_mask_file_lies_beside_the_config_and_only_the_config_can_name_one(tmp_path, monkeypatch):
    (tmp_path / "etc").mkdir()
    for name in ("path.pgm", "other.pgm"):
        (tmp_path / "etc" / name).write_bytes(b"P5 2 1 255\n\x00\xff")
    (tmp_path / "etc/config.toml").write_text('[cameras.door]\nsource = 0\nzones.path.mask_file = "path.pgm"\n')
    monkeypatch.chdir(tmp_path)
    overrides = Overrides(tmp_path, load_config(Path("etc/config.toml"), complete=False).cameras)
    own, other = ({"mask_file": str(tmp_path / "etc" / name)} for name in ("path.pgm", "other.pgm"))
    for changes in ({"zones": {"path": other}}, {"privacy": {"new": own}}, {"ignore": {"new": {"mask_file": "none"}}}):
        with pytest.raises(InputError, match="mask_file: can be set only in the config file"):
            overrides.change("door", changes)
    overrides.change("door", {"zones": {"path": {**own, "min_stay_s": 3}}})
    overrides.save()
    monkeypatch.chdir("etc")
    again = Overrides(tmp_path, load_config(Path("config.toml"), complete=False).cameras)
    assert again.in_force["door"].zones["path"].min_stay_s == 3
