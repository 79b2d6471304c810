import io
import os
import shutil
import tracemalloc
import zipfile

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from edgekde.evaluation import find_scenes
from edgekde.types import InputError
from tests.evaluation.layouts import FIRST_SCORED, footage, write_cdnet, write_packed
from tools.pack_scene import pack, packed_size

LABELS = np.array([labels for _, labels in footage()[FIRST_SCORED:]])
INDICES = np.arange(FIRST_SCORED, 30)


@pytest.fixture
def cdnet(tmp_path):
    return write_cdnet(tmp_path / "garden")


@pytest.fixture
def packed(tmp_path):
    return write_packed(tmp_path / "garden")


def read(folder):
    [scene] = find_scenes(folder)
    return list(scene.frames())


def labels_in(folder):
    return {index: labels for index, (_, labels) in enumerate(read(folder)) if labels is not None}


def picture(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1])


def test_cdnets_layout_gives_every_image_and_the_labels_of_the_scored_range(cdnet):
    (cdnet / "temporalROI.txt").write_text("11 25")
    assert np.array_equal([image for image, _ in read(cdnet)], [image for image, _ in footage()[:25]])
    labels = labels_in(cdnet)
    assert list(labels) == list(range(10, 25))
    assert np.array_equal(list(labels.values()), LABELS[:15])


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
def test_the_black_part_of_the_region_is_not_scored(cdnet, mode):
    region = np.full((72, 96), 255, np.uint8)
    region[:, :40] = 0
    Image.fromarray(region).convert(mode).save(cdnet / "ROI.bmp")
    assert np.array_equal(list(labels_in(cdnet).values()), np.where(region, LABELS, 85))


def test_a_region_of_another_size_and_a_range_that_ends_one_frame_late_are_taken(cdnet):
    picture(cdnet / "ROI.bmp", np.array([[0, 255, 255]], np.uint8))
    (cdnet / "temporalROI.txt").write_text("11 31")
    assert np.array_equal(list(labels_in(cdnet).values()), np.where(np.arange(96) >= 32, LABELS, 85))


@pytest.mark.parametrize("mode", ["1", "P", "RGB", "RGBA"])
def test_labels_may_be_saved_in_any_mode(cdnet, mode):
    Image.fromarray(LABELS[10]).convert(mode).save(cdnet / "groundtruth/gt000021.png")
    assert np.array_equal(labels_in(cdnet)[20], LABELS[10])


def test_a_soft_edge_passes(cdnet):
    picture(cdnet / "groundtruth/gt000021.png", soft := cv2.blur(LABELS[10], (3, 3)))
    picture(cdnet / "groundtruth/gt000022.png", entering := np.pad(np.full((3, 1), 28, np.uint8), ((0, 69), (0, 95))))
    assert np.array_equal([labels_in(cdnet)[index] for index in (20, 21)], [soft, entering])


@pytest.mark.parametrize("text", [b"\xef\xbb\xbf11 30\r\n", b"  11\t30 \n\n", b"11\r\n30", b"11, 30"])
def test_a_layout_as_people_save_it_reads_as_a_clean_one(cdnet, text):
    (cdnet / "temporalROI.txt").unlink()
    (cdnet / "TemporalROI.TXT").write_bytes(text)
    (cdnet / "input/._in000001.png").write_bytes(b"metadata")
    (cdnet / "input/Thumbs.db").write_bytes(b"")
    (cdnet / "groundtruth/gt000012.png").rename(cdnet / "groundtruth/cam2 12.PNG")
    (cdnet / "groundtruth").rename(cdnet / "GroundTruth")
    assert np.array_equal(list(labels_in(cdnet).values()), LABELS)


def test_without_a_range_the_frames_that_have_labels_are_scored(cdnet):
    for path in (cdnet / "temporalROI.txt", cdnet / "ROI.bmp", *(cdnet / "groundtruth").glob("*[1-9].png")):
        path.unlink()
    assert list(labels_in(cdnet)) == [9, 19, 29]


GT, IN = "groundtruth/gt000020.png", "input/in000020.png"
CDNET_FAULTS = [
    (GT, os.unlink, "is missing"),
    (IN, os.unlink, "is missing"),
    ("groundtruth", shutil.rmtree, "is missing"),
    ("input", shutil.rmtree, "is missing"),
    (GT, lambda path: picture(path, LABELS[0][:50]), "is 96x50, but"),
    (IN, lambda path: picture(path, LABELS[0][:50]), "is 96x50, but"),
    ("ROI.bmp", lambda path: picture(path, 0 * LABELS[0]), "all black"),
    (GT, lambda path: picture(path, LABELS[9] // 255), "the value 1;"),
    (GT, lambda path: picture(path, LABELS[9, ..., None] * np.array([0, 0, 1], np.uint8)), "the value 76;"),
    (GT, lambda path: picture(path, LABELS[9].astype(np.uint16)), "8 bits"),
    (GT, lambda path: path.write_bytes(b""), "is empty"),
    (GT, lambda path: path.write_bytes(b"not a picture"), "damaged"),
    (IN, lambda path: path.write_bytes(path.read_bytes()[:2000]), "damaged"),
    (IN, lambda path: path.write_bytes(b"P5 60000 60000 255 "), "damaged|side"),
    (IN, lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
    ("groundtruth/gt000020.jpg", lambda path: path.with_suffix(".png").rename(path), "JPEG"),
    ("groundtruth/gt20.png", lambda path: picture(path, LABELS[0]), "same frame number"),
    ("input/cover.png", lambda path: picture(path, LABELS[0]), "no frame number"),
    ("temporalROI.txt", lambda path: path.write_text("11 999999999"), "runs from 1 to 30"),
    ("temporalROI.txt", lambda path: path.write_text("11 32"), "runs from 1 to 30"),
    ("temporalROI.txt", lambda path: path.write_text("20 11"), "such as"),
    ("temporalROI.txt", lambda path: path.write_text("11 30", "utf-16"), "UTF-8"),
    ("temporalROI.txt", lambda path: (path.unlink(), os.mkfifo(path)), "not a regular file"),
]


def archive(**arrays):
    return lambda path: np.savez(path, **arrays)


def forged(path):
    """A header that promises 1.3 GB."""
    np.savez(path, indices=INDICES)
    with zipfile.ZipFile(path, "a") as file, file.open("labels.npy", "w") as labels:
        np.lib.format.write_array_header_1_0(
            labels, {"descr": "|u1", "fortran_order": False, "shape": (20, 8192, 8192)}
        )


PACKED_FAULTS = [
    ("labels.npz", os.unlink, "is missing"),
    ("video.mp4", os.unlink, "no such file"),
    ("video.mp4", lambda path: path.write_bytes(path.read_bytes()[:3000]), "cut short"),
    ("labels.npz", lambda path: path.write_bytes(b""), "damaged"),
    ("labels.npz", forged, "damaged"),
    ("labels.npz", archive(labels=LABELS), "no array named indices"),
    ("labels.npz", archive(indices=INDICES), "no array named labels"),
    ("labels.npz", archive(indices=INDICES[1:], labels=LABELS), "20 labels for 19 indices"),
    ("labels.npz", archive(indices=INDICES + 1, labels=LABELS), "labels frame 30, but"),
    ("labels.npz", archive(indices=INDICES[::-1], labels=LABELS), "rising"),
    ("labels.npz", archive(indices=INDICES - 11, labels=LABELS), "from 0"),
    ("labels.npz", archive(indices=INDICES / 1, labels=LABELS), "integers"),
    ("labels.npz", archive(indices=INDICES[:0], labels=LABELS[:0]), "integers"),
    ("labels.npz", archive(indices=INDICES, labels=LABELS[:, :50]), "96x50 labels"),
    ("labels.npz", archive(indices=INDICES, labels=LABELS > 0), "uint8"),
    ("labels.npz", archive(indices=INDICES, labels=LABELS.astype(object)), "uint8"),
    ("labels.npz", archive(indices=INDICES, labels=LABELS // 255), "the value 1;"),
    ("labels.npz", archive(indices=INDICES, labels=np.asfortranarray(LABELS)), "Fortran"),
]


@pytest.mark.parametrize(
    ("write", "name", "spoil", "cause"),
    [*((write_cdnet, *fault) for fault in CDNET_FAULTS), *((write_packed, *fault) for fault in PACKED_FAULTS)],
)
def test_a_fault_is_refused_with_its_file_and_cause(tmp_path, capfd, write, name, spoil, cause):
    folder = write(tmp_path / "garden")
    spoil(folder / name)
    with pytest.raises(InputError, match=cause) as caught:
        read(tmp_path)
    assert str(folder / name) in str(caught.value)
    assert capfd.readouterr().err == ""


def test_the_packed_form_gives_the_very_pixels_that_opencv_decodes(packed):
    capture = cv2.VideoCapture(str(packed / "video.mp4"))
    assert all(np.array_equal(image, capture.read()[1]) for image, _ in read(packed))
    labels = labels_in(packed)
    assert list(labels) == list(INDICES)
    assert np.array_equal(list(labels.values()), LABELS)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255))
def test_a_damaged_archive_is_refused_or_read_rightly(packed, place, byte):
    whole = io.BytesIO()
    np.savez_compressed(whole, indices=INDICES, labels=LABELS)
    data = bytearray(whole.getvalue())
    data[int(place * len(data))] = byte
    (packed / "labels.npz").write_bytes(data)
    try:
        outcome = np.array_equal(list(labels_in(packed).values()), LABELS)
    except InputError as error:
        outcome = "labels.npz" in str(error)
    assert outcome


def test_frames_and_labels_are_streamed(tmp_path):
    count, blank = 300, np.zeros((240, 320), np.uint8)
    folder = write_packed(tmp_path / "long", [(cv2.merge([blank] * 3), blank)] * count, first=0)
    tracemalloc.start()
    try:
        assert sum(labels is not None for _, labels in find_scenes(folder)[0].frames()) == count
        assert tracemalloc.get_traced_memory()[1] < count * blank.nbytes / 8
    finally:
        tracemalloc.stop()


def test_scenes_of_both_kinds_are_found_in_categories(tmp_path):
    write_cdnet(tmp_path / "dataset/shadow/lane")
    write_packed(tmp_path / "dataset/shadow/alley", fps=10)
    (tmp_path / "dataset/notes").mkdir()
    (tmp_path / "__MACOSX/input").mkdir(parents=True)
    found = [(scene.name, scene.fps) for scene in find_scenes(tmp_path)]
    assert found == [("dataset/shadow/alley", 10), ("dataset/shadow/lane", 25)]


@pytest.mark.parametrize(("name", "cause"), [("", "no labelled scene"), ("x", "no such folder"), ("f", "is a file")])
def test_what_holds_no_scene_is_refused(tmp_path, name, cause):
    (tmp_path / "f").touch()
    with pytest.raises(InputError, match=cause):
        find_scenes(tmp_path / name)


def test_packing_keeps_the_labels_and_nearly_the_pictures(cdnet, tmp_path):
    pack(find_scenes(cdnet)[0], tmp_path / "packed", frames=25)
    with np.load(tmp_path / "packed/labels.npz") as arrays:
        assert np.array_equal(arrays["indices"], INDICES[:15])
        assert np.array_equal(arrays["labels"], LABELS[:15])
    for (image, _), (original, _) in zip(read(tmp_path / "packed"), footage()[:25], strict=True):
        assert cv2.absdiff(image, original).mean() < 8
    assert [packed_size(*size) for size in ((384, 256), (720, 480), (800, 600))] == [(384, 256), (360, 240), (320, 240)]
