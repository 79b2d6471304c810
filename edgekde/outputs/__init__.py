"""Where events and masks go: an MQTT broker, or a video with them drawn on it."""
