import socket

import pytest
from cryptography.hazmat.primitives import serialization

from edgekde.mqtt.connect import try_broker
from edgekde.mqtt.settings import BrokerSettings
from tests.support.certificates import Authority

PASSWORD = "Zq7 @#%:/?é%40"


def problem(broker, timeout_s=20, **settings):
    return try_broker(BrokerSettings(host="127.0.0.1", port=broker.port, **settings), timeout_s)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "authority")


def test_a_try_leaves_no_trace(broker):
    subscriber = broker.subscribe()
    assert problem(broker) is None
    subscriber.catch_up()
    assert subscriber.messages == []


def test_a_broker_that_is_unset_down_or_stuck(stopped_broker):
    assert "no broker is set" in try_broker(BrokerSettings())
    assert "nothing listens" in problem(stopped_broker)
    stopped_broker.start().freeze()
    assert "does not answer" in problem(stopped_broker, timeout_s=0.2)


def test_an_unknown_name(stopped_broker, monkeypatch):
    def not_found(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", not_found)
    assert "was not found; check mqtt.host" in problem(stopped_broker)


def test_logins(stopped_broker, tmp_path):
    broker = stopped_broker.configure(logins={"pi": PASSWORD}).start()
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n", encoding="utf-8-sig")
    assert problem(broker, username="pi", password=PASSWORD) is None
    assert problem(broker, username="pi", password_file=tmp_path / "password") is None
    assert "needs a login" in problem(broker)
    assert "cannot be read" in problem(broker, username="pi", password_file=tmp_path / "gone")
    refusal = problem(broker, username="other", password=PASSWORD)
    assert "refused the login" in refusal
    assert "Zq7" not in refusal


def test_tls_verifies_the_authority(stopped_broker, authority, tmp_path):
    broker = stopped_broker.configure(*authority.broker_lines()).start()
    assert problem(broker, ca_file=authority.ca_file) is None
    assert "cannot be trusted" in problem(broker, tls=True)
    assert "cannot be trusted" in problem(broker, ca_file=Authority(tmp_path / "stranger").ca_file)
    assert "mqtt.tls = true" in problem(broker)


def test_tls_verifies_the_name(stopped_broker, authority):
    broker = stopped_broker.configure(*authority.broker_lines("another.test")).start()
    assert "mismatch" in problem(broker, ca_file=authority.ca_file)


def test_tls_never_falls_back_to_plain_text(broker):
    assert "speaks TLS" in problem(broker, tls=True)


def test_client_certificates(stopped_broker, authority, tmp_path):
    broker = stopped_broker.configure(*authority.broker_lines(), "require_certificate true").start()

    def with_files(cert_file=None, key_file=None):
        return problem(broker, ca_file=authority.ca_file, cert_file=cert_file, key_file=key_file)

    cert_file, key_file = authority.issue("board")
    assert with_files(cert_file, key_file) is None
    assert "mqtt.cert_file" in with_files()
    assert "mqtt.cert_file" in with_files(*Authority(tmp_path / "stranger").issue("board"))
    assert "no certificate with a matching key" in with_files(cert_file, authority.issue("other")[1])

    key = serialization.load_pem_private_key(key_file.read_bytes(), None)
    encryption = serialization.BestAvailableEncryption(b"phrase")
    key_file.write_bytes(key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption))
    assert "has a passphrase" in with_files(cert_file, key_file)
