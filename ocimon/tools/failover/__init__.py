"""This tool judges whether each group would survive losing a member or a fault domain."""
