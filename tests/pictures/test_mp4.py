import av
import numpy as np
import pytest

from edgekde.pictures.mp4 import Mp4Writer
from tests.support.videos import drifting_texture, encoder_options


def write_with_sound(path, codec, options, sound_codec):
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, 10, options, width=160, height=120)
        sound = container.add_stream(sound_codec, 16000, layout="mono", bit_rate=32_000)
        for index, image in enumerate(drifting_texture(50)):
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
            tone = (8000 * np.sin(np.arange(1600) * np.pi / 20)).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(tone[None], "s16", "mono")
            frame.sample_rate, frame.pts = 16000, 1600 * index
            container.mux(sound.encode(frame))
        container.mux([*video.encode(), *sound.encode()])
    return path


def frames_of(path):
    with av.open(str(path)) as container:
        frames = [(frame.time, frame.to_ndarray().tobytes()) for frame in container.decode(video=0)]
    return [(round(time_s - frames[0][0], 2), pixels) for time_s, pixels in frames]


def copy(source, target, skip=0, **options):
    with av.open(str(source)) as container:
        writer = Mp4Writer(target, container.streams.video[0], container.streams.audio[0], **options)
        for packet in [packet for packet in container.demux() if packet.size][skip:]:
            write = writer.write_video if packet.stream.type == "video" else writer.write_sound
            write(packet, float(packet.pts * packet.time_base))
    return writer


@pytest.mark.parametrize("crash_safe", [False, True])
@pytest.mark.parametrize(
    ("name", "codec", "options", "sound_codec"),
    [
        ("plain.mp4", "libx264", encoder_options("libx264", 10), "aac"),
        ("b-frames.ts", "libx264", {"g": "10", "x264-params": "bframes=5:b-adapt=0:scenecut=0"}, "aac"),
        ("g711.mov", "libx265", encoder_options("libx265", 10), "pcm_alaw"),
    ],
)
def test_a_copy_has_the_same_frames_at_the_same_times_and_any_sound_that_fits(
    tmp_path, name, codec, options, sound_codec, crash_safe
):
    source = write_with_sound(tmp_path / name, codec, options, sound_codec)
    copy(source, tmp_path / "copy.mp4", crash_safe=crash_safe).close()
    assert frames_of(tmp_path / "copy.mp4") == frames_of(source)
    with av.open(str(tmp_path / "copy.mp4")) as container:
        video = container.streams.video[0]
        assert 4.99 < video.duration * video.time_base < 5.6
        if sound_codec == "aac":
            sound = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
            assert (len(sound) / 16000, sound.std()) == pytest.approx((5, 0.17), rel=0.05)
        else:
            assert not container.streams.audio


def test_a_file_starts_at_a_key_frame_and_plays_before_it_is_closed(tmp_path):
    source = write_with_sound(tmp_path / "source.mp4", "libx264", encoder_options("libx264", 10), "aac")
    writer = copy(source, tmp_path / "copy.mp4", skip=5, crash_safe=True)
    unclosed = [pixels for _, pixels in frames_of(tmp_path / "copy.mp4")]
    writer.close()
    assert writer.start_s == pytest.approx(1, abs=0.1)
    assert len(unclosed) >= 25
    assert unclosed == [pixels for _, pixels in frames_of(source)][10 : 10 + len(unclosed)]
