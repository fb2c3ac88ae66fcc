"""Live CPU and memory of an Oracle Cloud fleet, with a chat beside the charts."""
