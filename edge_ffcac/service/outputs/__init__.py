"""Where events go: MQTT, a webhook and systemd."""
