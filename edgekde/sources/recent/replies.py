"""The worker's answers to requests for its recent packets. Each runs on a thread of its own, and closes its socket."""

import select
import socket
import time
from contextlib import suppress

from edgekde.sources.recent.packets import RAW, Kind, Packet, pack_picture, write_packet
from edgekde.sources.recent.ring import Ring
from edgekde.sources.worker.messages import BURST_S

# Looking for new packets this often costs less than being woken for each.
_POLL_S = 0.1
# A frame further than this from the time that was asked for would show the subject somewhere else.
_NEAR_S = 0.25
# A picture needs every frame since the last key frame decoded. More than 10 s of those would take too long.
_MAX_PICTURE_PACKETS = 300


def send_packets(ring: Ring, link: socket.socket, since_s: float) -> None:
    """Sends what the ring has from `since_s`, and then what comes, until the other side shuts down its writing."""
    number, is_last_round = None, False
    with suppress(OSError), link, link.makefile("wb") as file:
        while ring.keep.for_clips:
            packets = ring.since(since_s) if number is None else ring.after(number)
            if packets and number is None:
                # A camera may announce sound and send none, and an MP4 cannot start with an empty track.
                has_sound = any(packet.kind == Kind.SOUND for _, packet in packets)
                write_packet(file, (ring.formats if has_sound else ring.formats._replace(sound=None)).to_packet())
            for _, packet in packets:
                write_packet(file, packet)
            file.flush()
            number = packets[-1][0] if packets else number
            if is_last_round:
                return
            is_last_round = bool(select.select([link], [], [], _POLL_S)[0])


def send_picture(ring: Ring, link: socket.socket, time_s: float) -> None:
    """Sends the frame of that time as one RAW packet, or nothing if the ring does not have it."""
    with suppress(OSError), link, link.makefile("wb") as file:
        # This may be a second stream, whose packets are read in bursts.
        until_s = time.monotonic() + 2 * BURST_S
        while ring.latest_s < time_s and time.monotonic() < until_s:
            time.sleep(_POLL_S / 2)
        if ring.formats.video.codec != RAW and (picture := _decode_picture(ring, time_s)):
            write_packet(file, picture)


def _decode_picture(ring: Ring, time_s: float) -> Packet | None:
    # Imported here, since the worker of a board's camera does without PyAV.
    from edgekde.sources.decoding import Converter, raw_picture
    from edgekde.sources.recent.decoding import PacketDecoder

    packets = [packet for _, packet in ring.since(time_s) if packet.kind != Kind.SOUND]
    if not packets:
        return None
    nearest = min(range(len(packets)), key=lambda index: abs(packets[index].time_s - time_s))
    if abs(packets[nearest].time_s - time_s) > _NEAR_S or nearest > _MAX_PICTURE_PACKETS:
        return None
    decoder = PacketDecoder(ring.formats.video)
    for packet in (*packets[: nearest + 1], None):
        for frame, frame_s in decoder.decode(packet):
            if abs(frame_s - packets[nearest].time_s) < 0.001:
                return Packet(Kind.KEY_FRAME, frame_s, pack_picture(raw_picture(Converter(), frame)))
    return None
