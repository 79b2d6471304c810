import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from edgekde.sources import SourceSettings
from edgekde.sources.geometry import Geometry
from edgekde.types import Picture, Size


@pytest.mark.parametrize(
    ("source", "kind", "target"),
    [
        (0, "usb", "/dev/video0"),
        (" 12 ", "usb", "/dev/video12"),
        ("/dev/v4l/by-path/platform-usb-0:1.2:1.0-video-index0", "usb", None),
        ("/dev/porch-camera", "usb", None),
        ("RPiCam", "rpicam", "0"),
        ("jetson: 1", "jetson", "1"),
        (" RTSP://Cam.local:554/Live main\r\n", "rtsp", "rtsp://Cam.local:554/Live%20main"),
        ("rtsp://cam/a@b", "rtsp", None),
        ("rtsp://10.0.0.7:554/a@b", "rtsp", None),
        ("rtsp://me:p@ss@10.0.0.7/a@b", "rtsp", "rtsp://10.0.0.7/a@b"),
        ("https://[::1]:8443?action=stream", "http", None),
        ("clips/a.mp4", "file", None),
        ("./0", "file", "0"),
    ],
)
def test_a_source_is_read_as_people_type_it(source, kind, target):
    address = SourceSettings(source=source).address
    assert (address.kind, address.target) == (kind, target or source)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"source": " "}, "empty"),
        ({"source": "a" * 3000}, "longer than"),
        ({"source": "ftp://cam/a"}, "must begin with"),
        ({"source": "rtsp://cam:0/a"}, "host and port"),
        ({"password": "a"}, "needs a username"),
        ({"username": "a", "password": "a", "password_file": "a"}, "not both"),
        ({"rotate": 45}, "90, 180 or 270"),
        ({"crop": [100, 0, 640, 360]}, "fractions"),
        ({"crop": [0.5, 0, 0.5, 1]}, "fractions"),
        ({"resolution": "720p"}, "1280x720"),
        ({"resolution": "99999x100"}, "8192"),
        ({"fps": 0}, "greater than or equal to 1"),
        ({"camera_options": {"shutter": 1}}, "rpicam"),
        ({"source": "rpicam", "camera_options": {"--output": "a"}}, "cannot be set here"),
        ({"source": "rpicam", "camera_options": {"o": "a"}}, "long name"),
        ({"source": "jetson", "camera_options": {"wbmode": "1 ! filesink"}}, "no ! or quote"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        SourceSettings(**{"source": "rtsp://cam/a", **keys})


def test_values_may_come_as_text_or_as_they_were_dumped():
    camera = SourceSettings(source="0", rotate="90", flip=" Horizontal", resolution="1280 X 720")
    assert (camera.rotate, camera.flip, camera.resolution) == (90, "horizontal", Size(1280, 720))
    assert SourceSettings.model_validate_json(camera.model_dump_json()) == camera


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize(("flip", "axis"), [("none", ()), ("horizontal", 1), ("vertical", 0)])
def test_a_picture_is_turned_clockwise_and_then_flipped(rotate, flip, axis):
    luma = np.arange(6).reshape(2, 3)
    expected = np.flip(np.rot90(luma, -rotate // 90), axis)
    np.testing.assert_array_equal(Geometry(rotate, flip).apply(Picture(luma)).luma, expected)


edges = st.lists(st.floats(0, 1), min_size=2, max_size=2, unique=True).map(sorted)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.tuples(st.integers(1, 20), st.integers(1, 20)),
    st.sampled_from([(1, 1), (1, 2), (2, 2)]),
    st.sampled_from([0, 90, 180, 270]),
    st.sampled_from(["none", "horizontal", "vertical"]),
    edges,
    edges,
)
def test_any_geometry_gives_views_whose_chroma_stays_with_its_luma(shape, steps, rotate, flip, across, down):
    chroma = np.arange(shape[0] * shape[1]).reshape(shape)
    luma = chroma.repeat(steps[0], 0).repeat(steps[1], 1)
    geometry = Geometry(rotate, flip, (across[0], down[0], across[1], down[1]))
    picture = geometry.apply(Picture(luma, (chroma, chroma)))
    assert picture.size == geometry.size(Size(luma.shape[1], luma.shape[0]))
    assert np.shares_memory(picture.luma, luma)
    step_y, step_x = steps[::-1] if rotate % 180 else steps
    np.testing.assert_array_equal(picture.luma[::step_y, ::step_x], picture.chroma[0])
