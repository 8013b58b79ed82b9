"""The parts of a phone, and the states that they can be in."""

#: What activity can be logged for.
LOGGED = ("cpu", "gpu", "display", "wifi", "bluetooth", "radio")
STATE_NAMES = ("", "off", "on", "active", "idle", "scan", "rx", "tx", "ambient")
