import json

import jsonschema
import pytest

from edgekde.monitor.payloads import Payload
from tools.write_schemas import FOLDER, MODELS, schema


def essence(text):
    """Versions of pydantic differ in what they add to a constant."""
    return json.loads(text, object_hook=lambda part: {"const": part["const"]} if "const" in part else part)


@pytest.mark.parametrize("name", MODELS)
def test_the_published_schema_is_the_models(name):
    published = (FOLDER / f"{name}.json").read_text()
    jsonschema.Draft202012Validator.check_schema(json.loads(published))
    assert essence(published) == essence(json.dumps(schema(name))), "run tools/write_schemas.py"


def test_every_payload_has_a_schema():
    assert set(Payload.__subclasses__()) == set(MODELS.values())
