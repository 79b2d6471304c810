import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgekde.config import CameraConfig, Config, ConfigError, example, load_camera, load_config
from edgekde.config.schema import CameraDefaults
from edgekde.config.web import WebSettings
from edgekde.events.areas import Zone
from edgekde.mqtt.settings import BrokerSettings
from tests.support.daemon import toml

MINIMAL = '[mqtt]\nhost = "broker.test"\n[cameras.front]\nsource = "rtsp://camera.test/1"\n'
MARKER = "Zq7marker"


@pytest.fixture
def load(tmp_path):
    def load(content=MINIMAL, environ=None, **options):
        path = tmp_path / "config.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, environ=environ or {}, **options)

    return load


@pytest.fixture
def faults(load, tmp_path):
    def faults(*arguments, **options):
        with pytest.raises(ConfigError) as caught:
            load(*arguments, **options)
        assert not any("\n" in fault for fault in caught.value.faults)
        return [fault.removeprefix(f"{tmp_path}/config.toml: ") for fault in caught.value.faults]

    return faults


def test_the_example_loads_and_shows_the_true_defaults(load):
    assert load(re.sub(r"^#(?=\w)", "", example(), flags=re.M)) == load(example())


def test_every_suggestion_in_the_example_is_valid(load):
    uncommented = re.sub(r"^# (?=\w+ = |\[)", "", example(), flags=re.M)
    assert list(load(uncommented, complete=False).cameras) == ["front", "Back yard"]


def test_every_key_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    keys = {*Config.model_fields, *BrokerSettings.model_fields, *CameraConfig.model_fields}
    keys |= {*WebSettings.model_fields, *Zone.model_fields}
    assert [key for key in sorted(keys) if not re.search(rf"`\[?{key}\b", manual)] == []


def test_every_fault_is_listed_with_its_key(faults):
    assert faults("""
        host = "a"
        [mqtt]
        port = 70000
        usernam = "a"
        ca_file = "/nonexistent/ca.crt"
        [defaults]
        off_delay_s = -1
        [cameras.front]
        Sensitivity = 0.5
        off_delay = 2
        [cameras."a/b"]
        source = 0
        sensitivity = true
        mask_fps = "2 a second"
    """) == [
        "mqtt.port: must be less than or equal to 65535",
        "mqtt.usernam: unknown key; did you mean username?",
        "defaults.off_delay_s: must be greater than or equal to 0",
        "cameras.front.source: is missing",
        "cameras.front.Sensitivity: unknown key; did you mean sensitivity?",
        "cameras.front.off_delay: unknown key; did you mean off_delay_s?",
        "cameras.\"a/b\": a name cannot hold '/', which has a meaning in MQTT topics",
        'cameras."a/b".sensitivity: must be a number',
        'cameras."a/b".mask_fps: must be a plain number, such as 0.5, with no unit',
        "host: unknown key; it belongs under [mqtt]",
        "mqtt.host: no broker is set; set this key, or give --broker",
        "mqtt.ca_file: cannot read /nonexistent/ca.crt: No such file or directory",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MINIMAL.encode("utf-16"), "line 1 is not UTF-8"),
        ((MINIMAL + "# café").encode("cp1252"), "line 5 is not UTF-8"),
        ("[mqtt]\nhost = broker.test", "line 2.*text in straight quotes"),
        ("node =\u00a0'a'", "line 1, column 7.*no-break space"),
        ("node = \u201ca\u201d", "left double quotation mark"),
        (f"```toml\n{MINIMAL}```", "Invalid statement .at line 1, column 1"),
        ("mqtt:\n  host: a", "Expected '=' after a key"),
        ("[cameras.Front door]", "Expected ']'.*column 16"),
        (MINIMAL + "sensitivity = 0,5", "line 5, column 16.*key = 0.5"),
        (MINIMAL + "sensitivity = nan", "cameras.front.sensitivity"),
        (MINIMAL.replace("[cameras.front]", "[[cameras]]"), r"as in \[cameras.front\]"),
        (MINIMAL.replace("[cameras.front]", "[cameras]"), r"cameras.source: must be a table"),
        (MINIMAL.replace("broker.test", "broker.test:1883"), "mqtt.host: must be a host name"),
        (MINIMAL.replace("[mqtt]", "[mqtt]\ntls = false\nca_file = 'x'"), "mqtt.ca_file: would go unused"),
        (MINIMAL.replace("[mqtt]", "[mqtt]\npassword = 'x'"), "mqtt.password: needs a username"),
        (MINIMAL.replace("rtsp://camera.test/1", "gone.mp4"), "source: gone.mp4 does not exist"),
        (MINIMAL + "username = 'a'\npassword_file = 'gone'", "cameras.front: the password file .*gone cannot be read"),
        ("a = " + "[" * 100_000, "nested too deeply|not valid TOML"),
        ("a" + ".a" * 100_000 + " = 1", "more than 1000 dots"),
        ("#\n" * 200_000, "larger than 256 KiB"),
        ("".join(f"[cameras.c{n}]\nsource = 0\n" for n in range(65)), "at most 64"),
        ("".join(f"k{n} = 0\n" for n in range(500)), "and 402 more faults"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_malformed_file_is_refused_with_its_cause(faults, content, cause):
    assert re.search(cause, "\n".join(faults(content)))


@pytest.mark.parametrize("path", ["/nonexistent.toml", "/", "/dev/zero"])
def test_what_is_no_config_file_is_named(path):
    with pytest.raises(ConfigError, match=f"^{path}: "):
        load_config(Path(path))


def test_a_file_saved_on_windows_or_typed_loosely_reads_the_same(load):
    loose = 'log_level = "INFO"\n' + MINIMAL.replace('"broker.test"', '" broker.test "')
    assert load(loose.replace("\n", "\r\n").encode("utf-8-sig")) == load()
    assert load(MINIMAL.replace("[mqtt]", "[mqtt]\nusername = ''\npassword = ''")) == load()


def test_defaults_reach_each_camera_that_does_not_say_otherwise(load):
    cameras = load(MINIMAL + "[cameras.back]\nsource = 0\noff_delay_s = 9\n[defaults]\noff_delay_s = 2").cameras
    assert (cameras["front"].off_delay_s, cameras["back"].off_delay_s) == (2, 9)


def test_relative_paths_start_from_the_file(load, tmp_path):
    (tmp_path / "clip.mp4").touch()
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf two words \r\n")
    config = load(
        toml(
            {
                "state_dir": "state",
                "mqtt": {"host": "h", "username": "u", "password_file": "secret"},
                "cameras": {"a": {"source": "clip.mp4"}},
            }
        )
    )
    assert config.state_dir == tmp_path / "state"
    assert config.cameras["a"].source == str(tmp_path / "clip.mp4")
    assert config.mqtt.read_password() == " two words "


def test_the_environment_beats_the_file_and_the_command_line_beats_both(load):
    environ = {
        "EDGEKDE_NODE": "007",
        "EDGEKDE_MQTT__HOST": "other.test",
        "EDGEKDE_MQTT__USERNAME": "true",
        "EDGEKDE_MQTT__PASSWORD": "0123",
        "EDGEKDE_MQTT__TLS": "True",
        "EDGEKDE_MQTT__PORT": "",
        "EDGEKDE_CAMERAS__FRONT_DOOR__CROP": "[0, 0, 0.5, 1]",
        "EDGEKDE_DEFAULTS__SENSITIVITY": "0.25",
        "EDGEKDE_SERVICE_HOST": "set by a container platform",
    }
    config = load(MINIMAL.replace("front", '"Front door"'), environ)
    assert (config.node, config.mqtt.address, config.mqtt.read_password()) == ("007", "other.test:8883", "0123")
    assert (config.cameras["Front door"].crop, config.cameras["Front door"].sensitivity) == ((0, 0, 0.5, 1), 0.25)
    assert load(MINIMAL, {"EDGEKDE_MQTT__HOST": "other.test"}, broker="third.test:1").mqtt.address == "third.test:1"


def test_the_environment_alone_is_enough():
    config = load_config(environ={"EDGEKDE_MQTT__HOST": "h", "EDGEKDE_CAMERAS__YARD__SOURCE": "0"})
    assert config.cameras["yard"].address.kind == "usb"


def test_a_fault_in_the_environment_names_the_variable(faults):
    assert faults(MINIMAL, {"EDGEKDE_MQTT_HOST": "a", "EDGEKDE_MQTT__PROT": "1", "EDGEKDE_MQT__HOST": "a"}) == [
        "EDGEKDE_MQTT__PROT: mqtt.prot: unknown key; did you mean port?",
        "EDGEKDE_MQT__HOST: mqt: unknown key; did you mean mqtt?",
        "EDGEKDE_MQTT_HOST: mqtt_host: two underscores separate the parts of a key; did you mean EDGEKDE_MQTT__HOST?",
    ]


@pytest.mark.parametrize(
    ("broker", "address", "tls"),
    [
        ("pi.test", "pi.test:1883", False),
        (" pi.test:1884 ", "pi.test:1884", False),
        ("pi.test:8883", "pi.test:8883", True),
        ("MQTTS://pi.test/", "pi.test:8883", True),
        ("::1", "[::1]:1883", False),
        ("[::1]:5", "[::1]:5", False),
    ],
)
def test_broker_addresses(broker, address, tls):
    mqtt = load_config(source="0", broker=broker, environ={}).mqtt
    assert (mqtt.address, mqtt.uses_tls) == (address, tls)


@pytest.mark.parametrize("broker", ["", "a:b", "a:0", "a:70000", "http://a", "a/b", "a b", f"u:{MARKER}@a"])
def test_a_bad_broker_address_is_refused(faults, broker):
    (fault,) = faults(broker=broker)
    assert fault.startswith("--broker: ")
    assert MARKER not in fault


def test_another_broker_address_does_not_switch_tls_off(load):
    assert load(MINIMAL.replace("[mqtt]", "[mqtt]\nport = 8883"), broker="other.test:8884").mqtt.uses_tls


def test_another_source_keeps_the_tuning_but_not_the_login(load):
    content = MINIMAL + "username = 'u'\npassword = 'p'\nsensitivity = 0.9"
    camera = load(content, source="rtsp://other.test/1").cameras["front"]
    assert (camera.username, camera.password, camera.sensitivity) == (None, None, 0.9)


def test_one_of_several_cameras_must_be_named(load, faults, tmp_path):
    content = MINIMAL + "[cameras.back]\nsource = 0\nsensitivity = 0.1"
    assert "choose one with --camera" in faults(content, source="1")[0]
    assert "it has front, back" in faults(content, camera="side")[0]
    assert list(load(content, camera="back").cameras) == ["back"]
    assert load_camera(tmp_path / "config.toml", "back", "clip.mp4").sensitivity == 0.1


@pytest.mark.parametrize(
    "content",
    [
        f"[mqtt]\npassword = {MARKER}",
        f"[mqtt]\npassword = ['{MARKER}']",
        f"[mqtt]\npasword = '{MARKER}'",
        f"[mqtt]\nhost = 'mqtt://u:{MARKER}@h'",
        f"[mqtt]\nusername = 'u'\npassword = '{MARKER * 2000}'",
        f"[cameras]\nfront = 'rtsp://u:{MARKER}@h/'",
        f"[cameras.'rtsp://u:{MARKER}@h/']",
        f"[cameras.a]\nsource = 'rtsp:/u:{MARKER}@h/'",
        f"[cameras.a]\nsource = 'rtsp://u:{MARKER}@h/'\nfps = 0",
    ],
    ids=range(9),
)
def test_no_fault_repeats_a_secret(faults, content):
    assert MARKER not in "".join(faults(content))


@pytest.mark.parametrize("name", ["Entrée", "front door", "<b>[red]x", "门"])
def test_names_are_text(load, name):
    assert list(load(MINIMAL.replace("front", json.dumps(name))).cameras) == [name]


@pytest.mark.parametrize("name", ["", "a+b", "#", "$SYS", " a", "a\n", "a\u200b", "..", "a" * 65])
def test_a_name_that_cannot_be_a_topic_level_is_refused(faults, name):
    assert "a name " in faults(MINIMAL.replace("front", json.dumps(name)))[0]
    assert faults(f"node = {json.dumps(name)}\n{MINIMAL}")[0].startswith("node: a name ")


@pytest.mark.parametrize(
    ("zone", "cause"),
    [
        ("points = [[631, 532], [841, 532], [841, 659]]", "divide pixels by"),
        ("points = [0.1, 0.1, 0.5, 0.5]", "list of [x, y] corners"),
        ("points = [[true, 0], [1, 1], [0, 1]]", "list of [x, y] corners"),
        ("points = [[0, 0], [1, 1]]", "3 to 64 corners"),
        ("points = [[0, 0], [1, 0], [0, 1], [1, 1]]", "crosses itself"),
        ("points = [[0, 0], [0.5, 0.5], [1, 1]]", "on one line"),
        ("points = [[0, 0], [1, 0], [nan, 1]]", "finite"),
        ("coordinates = '0,0,1,0,1,1'", "did you mean points?"),
    ],
)
def test_a_bad_zone_is_refused_with_its_cause(faults, zone, cause):
    fault = faults(f"{MINIMAL}[cameras.front.zones.path]\n{zone}")[-1]
    assert fault.startswith("cameras.front.zones.path.")
    assert cause in fault


@pytest.mark.parametrize("table", ["zones", "ignore"])
@pytest.mark.parametrize("name", ["a/b", "a+b", "#1"])
def test_an_area_whose_name_cannot_be_a_topic_level_is_refused(faults, table, name):
    (fault,) = faults(f"{MINIMAL}[cameras.front.{table}.'{name}']\npoints = [[0, 0], [1, 0], [1, 1], [0, 0]]")
    assert "has a meaning in MQTT topics" in fault


@pytest.mark.parametrize(
    ("web", "host", "port"),
    [("", "127.0.0.1", 8770), ("81", "127.0.0.1", 81), ("LocalHost:81", "127.0.0.1", 81), ("[::1]:81", "::1", 81)],
)
def test_the_page_starts_only_when_asked_for_and_on_loopback(load, web, host, port):
    assert not load().web.enabled
    settings = load(web=web).web
    assert (settings.enabled, settings.host, settings.port) == (True, host, port)


@pytest.mark.parametrize("web", ["0.0.0.0", "::", "192.0.2.1:80"])
def test_the_page_needs_a_password_on_any_other_address(load, faults, web):
    assert "needs a password" in faults(web=web)[0]
    assert "needs a password" in faults(f"web.password = ''\n{MINIMAL}", web=web)[0]
    assert "cannot be read" in faults(f"web.password_file = 'gone'\n{MINIMAL}", web=web)[0]
    assert load(environ={"EDGEKDE_WEB__PASSWORD": "0123"}, web=web).web.read_password() == "0123"


def test_without_its_extra_the_page_says_what_to_install(faults, monkeypatch):
    monkeypatch.setattr("edgekde.config.preflight.find_spec", lambda _: None)
    assert "[web]" in faults(web="")[0]


_words = st.sampled_from(["", " ", "0", "~", "~nobody_", "true", "rtsp://h/", "a" * 5000]) | st.text(max_size=8)
_values = _words | st.booleans() | st.integers(-2, 2**70) | st.floats(-2, 2) | st.lists(st.integers(0, 1), max_size=5)


def _tables(model):
    return st.dictionaries(st.sampled_from([*model.model_fields, "x"]), _values | st.just({"a": 1}), max_size=4)


_configs = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(Config.model_fields, _values),
        "mqtt": _tables(BrokerSettings) | _values,
        "web": _tables(WebSettings) | _values,
        "defaults": _tables(CameraDefaults) | _values,
        "cameras": st.dictionaries(_words, _tables(CameraConfig), max_size=2) | _values,
    },
)
_parts = st.sampled_from([*Config.model_fields, *BrokerSettings.model_fields, *CameraConfig.model_fields, "", "a"])
_environs = st.dictionaries(
    st.lists(_parts, min_size=1, max_size=4).map(lambda p: "EDGEKDE_" + "__".join(p).upper()), _words
)


@given(
    content=_configs.map(lambda config: toml(config).encode()) | st.binary(max_size=30),
    environ=_environs,
    options=st.dictionaries(st.sampled_from(["source", "broker", "camera", "web"]), _words),
)
def test_any_input_gives_a_config_or_a_list_of_faults(tmp_path_factory, content, environ, options):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_bytes(content)
    try:
        outcome = load_config(path, environ=environ, **options).cameras
    except ConfigError as error:
        outcome = error.faults
    assert outcome


def test_a_clip_source_is_a_network_stream_whose_login_is_never_shown():
    camera = CameraConfig(source="0", clip_source="rtsp://me:Zq7secret@127.0.0.1/main?token=Zq7secret")
    assert "Zq7secret" not in repr(camera) + camera.model_dump_json()
    with pytest.raises(ValueError, match="must be the rtsp:// or http:// address"):
        CameraConfig(source="0", clip_source="1")
    with pytest.raises(ValueError, match="needs a live camera"):
        CameraConfig(source="video.mp4", clip_source="rtsp://127.0.0.1/main")
