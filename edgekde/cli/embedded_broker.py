"""A broker inside the process, good enough for the demo alone."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from edgekde.mqtt.settings import BrokerSettings
from edgekde.types import InputError

HOST = "127.0.0.1"


class EmbeddedBrokerSettings(BrokerSettings):
    # amqtt does not answer a greeting in MQTT 5, so trying it would cost two timeouts.
    may_speak_mqtt_5 = False


@contextmanager
def embedded_broker(port: int) -> Iterator[int]:
    """Listens on loopback, and yields the port. 0 takes a free one."""
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise InputError("the demo needs its broker: in the checkout, run pip install '.[demo]'") from None
    try:
        with socket.create_server((HOST, port)) as probe:
            port = probe.getsockname()[1]
    except OSError, OverflowError:
        raise InputError(f"port {port} cannot be used; choose another, or leave out --port") from None

    async def start() -> Broker:
        anonymous = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        broker = Broker({"listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}, "plugins": anonymous})
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    broker = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        yield port
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        # A client that is still connected would hold up the shutdown for as long as it stays.
        loop.run_until_complete(asyncio.wait([loop.create_task(broker.shutdown())], timeout=0.5))
        tasks = asyncio.all_tasks(loop)
        for task in tasks:
            task.cancel()
        if tasks:
            loop.run_until_complete(asyncio.wait(tasks, timeout=0.5))
        loop.close()
