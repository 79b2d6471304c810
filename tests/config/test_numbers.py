import numpy as np
import pytest

import edgekde
from edgekde.config import CameraConfig
from edgekde.config.web import WebSettings
from edgekde.detection.settings import ClusterPositionSettings, DetectionSettings, KDESettings
from edgekde.mqtt.settings import BrokerSettings

MODELS = (CameraConfig, BrokerSettings, WebSettings, DetectionSettings, KDESettings, ClusterPositionSettings)
NUMBERS = [
    (model, key, field.default)
    for model in MODELS
    for key, field in model.model_fields.items()
    if type(field.default) in (int, float)
]


@pytest.mark.parametrize(("model", "key", "default"), NUMBERS)
def test_a_numeric_setting_takes_text_but_no_boolean(model, key, default):
    required = {"source": "0"} if model is CameraConfig else {}
    assert getattr(model(**required, **{key: str(default)}), key) == default
    for boolean in (True, False, np.True_):
        with pytest.raises(ValueError, match=f"(?s){key}.*must be a number"):
            model(**required, **{key: boolean})


def test_booleans_are_refused_inside_lists_and_by_the_subtractor():
    with pytest.raises(ValueError, match="must be a number"):
        CameraConfig(source="0", crop=[0, 0, True, 1])
    with pytest.raises(ValueError, match="sensitivity"):
        edgekde.Subtractor(sensitivity=True)
