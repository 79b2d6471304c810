"""Mosquitto on loopback, and a subscriber that remembers what it was sent."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple

from paho.mqtt.client import Client, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.waiting import PATIENCE_S, wait_until

HOST = "127.0.0.1"


def _program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert path, f"{name} is missing; tools/test installs it"
    return path


class Broker:
    """Keeps its port while stopped, so that a client which retries can reach nothing else."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind((HOST, 0))
        self.port = self._reservation.getsockname()[1]
        self.address = f"{HOST}:{self.port}"
        self._process = None
        self._subscribers = []
        self.configure()

    def configure(self, *lines, persistent=False, logins=None, access_list=False):
        """Takes effect at the next start."""
        lines = [f"listener {self.port} {HOST}", "user root", "max_queued_messages 0", "set_tcp_nodelay true", *lines]
        lines.append(f"allow_anonymous {'false' if logins else 'true'}")
        if persistent:
            lines += ["persistence true", f"persistence_location {self.folder}/"]
        if access_list:
            self.set_access_list("pattern readwrite #")
            lines.append(f"acl_file {self.folder / 'acl'}")
        if logins:
            passwords = self.folder / "passwords"
            passwords.write_text("")
            for name, password in logins.items():
                subprocess.run([_program("mosquitto_passwd"), "-b", passwords, name, password], check=True)
            lines.append(f"password_file {passwords}")
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        with (self.folder / "log").open("w") as log:
            self._process = subprocess.Popen([_program("mosquitto"), "-c", self.folder / "mosquitto.conf"], stderr=log)
        wait_until(lambda: " running" in self.log or self._process.poll() is not None)
        assert self._process.poll() is None, self.log
        return self

    def stop(self):
        """Cleanly, so that a persistent broker saves what it holds."""
        self.thaw()
        self._process.terminate()
        self._process.wait()

    def set_access_list(self, *rules):
        """Takes effect at once, for clients that are connected too. Needs `configure(access_list=True)`."""
        draft = self.folder / "acl.new"
        draft.write_text("\n".join(rules) + "\n")
        draft.replace(self.folder / "acl")
        if self._process and self._process.poll() is None:
            reloads = self.log.count("Reloading config")
            self._process.send_signal(signal.SIGHUP)
            wait_until(lambda: self.log.count("Reloading config") > reloads)
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WNOWAIT)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def subscribe(self, **options):
        self._subscribers.append(Subscriber(self.port, **options))
        return self._subscribers[-1]

    def retained(self, **options):
        """What a subscriber that comes now is told, by topic."""
        late = Subscriber(self.port, **options)
        late.catch_up()
        late.close()
        return {message.topic: message.text for message in late.messages if message.retained}

    def sensors(self):
        """What is retained, but for views, settings and discovery."""
        others = ("/view", "/state", "/config")
        return {topic: text for topic, text in self.retained().items() if not topic.endswith(others)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process:
            self.thaw()
        for subscriber in self._subscribers:
            subscriber.close()
        if self._process:
            self.kill()
        self._reservation.close()


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    qos: int
    at_s: float

    @property
    def text(self):
        return self.payload.decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.payload)


class Subscriber:
    """Hears every topic, and reconnects by itself. With `lasting`, the broker keeps its messages while it is away."""

    def __init__(self, port, lasting=False, login=None, tls=None):
        self.messages = []
        self._echo_topic = f"test/{secrets.token_hex(4)}"
        self._echoed, subscribed = threading.Event(), threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, self._echo_topic, clean_session=not lasting)
        self._client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = self._remember
        self._client.reconnect_delay_set(0.1, 0.1)
        if login:
            self._client.username_pw_set(*login)
        if tls:
            self._client.tls_set_context(tls)
        self._client.connect(HOST, port)
        self._client.loop_start()
        assert subscribed.wait(PATIENCE_S), "the broker did not take the subscription"

    def _remember(self, _client, _data, message):
        if message.topic == self._echo_topic:
            self._echoed.set()
        elif not message.topic.startswith("test/"):
            self.messages.append(Message(message.topic, message.payload, message.retain, message.qos, time.monotonic()))

    def on(self, topic_filter, since=0):
        return [message for message in self.messages[since:] if topic_matches_sub(topic_filter, message.topic)]

    def texts(self, topic_filter, since=0):
        return [message.text for message in self.on(topic_filter, since)]

    def events(self, topic_filter="edgekde/+/+/events"):
        """In order of arrival, without duplicates."""
        payloads = (message.json for message in self.on(topic_filter))
        return list({(event["id"], event["seq"]): event for event in payloads}.values())

    def wait_for(self, topic_filter, text=None, since=0, timeout_s=PATIENCE_S):
        """The first such message after the first `since` of all messages."""
        return self.wait_until(
            lambda: next((m for m in self.on(topic_filter, since) if text in (None, m.text)), None), timeout_s
        )

    def wait_until(self, condition, timeout_s=PATIENCE_S):
        return wait_until(condition, timeout_s, lambda: "\n".join(f"{m.topic} {m.text:.90}" for m in self.messages))

    def publish(self, topic, payload, retain=False):
        wait_until(self._client.is_connected)
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE_S)

    def catch_up(self):
        """Returns once all that the broker had taken has arrived."""
        self._echoed.clear()
        self.publish(self._echo_topic, "echo")
        assert self._echoed.wait(PATIENCE_S)

    @contextmanager
    def away(self):
        self.close()
        yield
        self._client.reconnect()
        self._client.loop_start()

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


def assert_whole(events):
    """Each event runs from `new` to `end` with no message missing, and one camera's events do not overlap."""
    assert events
    for camera in {event["camera"] for event in events}:
        previous = None
        for event in (event for event in events if event["camera"] == camera):
            if previous is None or previous["type"] == "end":
                assert (event["type"], event["seq"]) == ("new", 0), event
            else:
                assert event["type"] != "new", event
                assert (event["id"], event["seq"]) == (previous["id"], previous["seq"] + 1), event
            previous = event
        assert previous["type"] == "end", previous
