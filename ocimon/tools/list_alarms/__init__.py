"""This tool lists the alarms that are firing, and the instances that no alarm watches."""
