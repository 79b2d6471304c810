"""From kept packets back to pictures, at their full size."""

from collections.abc import Iterator

import av

from edgekde.sources.decoding import Decoder, as_packet, new_codec
from edgekde.sources.recent.packets import Kind, Packet, Track

_TICKS_PER_S = 1_000_000


class PacketDecoder:
    def __init__(self, track: Track) -> None:
        codec = new_codec(track.codec)
        codec.extradata = bytes.fromhex(track.extradata) or None
        self._decoder = Decoder(codec, most_threads=1)

    def decode(self, packet: Packet | None) -> Iterator[tuple[av.VideoFrame, float]]:
        """The frames that a packet completes, each with its time. None asks for those that are still held back."""
        encoded = None
        if packet:
            encoded = as_packet(packet.data, packet.kind == Kind.KEY_FRAME)
            encoded.pts = round(packet.time_s * _TICKS_PER_S)
        for frame in self._decoder.decode(encoded):
            if frame.pts is not None:
                yield frame, frame.pts / _TICKS_PER_S
