"""This package holds pure functions over frames: triage, anomalies, forecasts, changes, sizing and alarms."""
