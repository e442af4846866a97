"""Dependencies that would report home. They look at the environment once, when they are loaded."""

import os

_OFF = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime uploads events with a device's id.
    "HF_HUB_DISABLE_TELEMETRY": "1",  # The hub's client names the agent host that it runs in.
    "HF_XET_TELEMETRY_ENABLED": "false",  # Its transfer library reports on downloads.
}


def switch_off() -> None:
    """The package calls this as it is imported, which is before any path can load one of them."""
    os.environ.update(_OFF)
