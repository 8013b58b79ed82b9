"""Logs a phone's activity through adb."""
