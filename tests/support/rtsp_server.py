"""GStreamer's RTSP server on loopback, looping ready-made pictures. Run by Debian's Python, which has its bindings."""

import itertools
import os
import pickle
import sys
import threading

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

SOUND = (
    "appsrc name=sound format=time"
    " caps=audio/mpeg,mpegversion=4,stream-format=raw,rate=16000,channels=1,codec_data=(buffer)1408"
    " ! rtpmp4gpay name=pay1 pt=97"
)


def feed(_factory, media, plan):
    counter = itertools.count()

    def push(source, _length):
        index = next(counter)
        buffer = Gst.Buffer.new_wrapped(plan["packets"][index % len(plan["packets"])])
        lead = plan["leads"][index % len(plan["leads"])]
        buffer.dts, buffer.pts = (round(frames * Gst.SECOND / plan["fps"]) for frames in (index, index + lead))
        source.emit("push-buffer", buffer)

    media.get_element().get_by_name("source").connect("need-data", push)
    if plan["sound"]:
        media.get_element().get_by_name("sound").connect("need-data", push_sound, plan["sound"], itertools.count())


def push_sound(source, _length, packets, counter):
    index = next(counter)
    buffer = Gst.Buffer.new_wrapped(packets[index % len(packets)])
    buffer.dts = buffer.pts = index * 1024 * Gst.SECOND // 16000
    source.emit("push-buffer", buffer)


def authentication(plan, factory):
    auth = GstRtspServer.RTSPAuth()
    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    if plan["password"] is None:
        auth.set_default_token(token)
    elif plan["digest"]:
        auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
        auth.add_digest(plan["username"], plan["password"], token)
    else:
        auth.add_basic(GstRtspServer.RTSPAuth.make_basic(plan["username"], plan["password"]), token)
    if plan["certificate"]:
        auth.set_tls_certificate(Gio.TlsCertificate.new_from_file(plan["certificate"]))
    permissions = GstRtspServer.RTSPPermissions()
    for permission in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role("viewer", permission, True)
    factory.set_permissions(permissions)
    return auth


def main():
    plan = pickle.load(sys.stdin.buffer)
    threading.Thread(target=lambda: (sys.stdin.buffer.read(), os._exit(0)), daemon=True).start()
    Gst.init(None)
    codec = plan["codec"]
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(
        f"( appsrc name=source format=time caps=video/x-{codec},stream-format=byte-stream,alignment=au"
        f" ! rtp{codec}pay name=pay0 pt=96 {SOUND if plan['sound'] else ''} )"
    )
    factory.set_protocols(GstRtsp.RTSPLowerTrans.TCP)
    factory.connect("media-configure", feed, plan)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=str(plan["port"]))
    server.set_auth(authentication(plan, factory))
    server.get_mount_points().add_factory("/stream", factory)
    if not server.attach(None):
        sys.exit("the port is taken")
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
