"""This package reads a real tenancy through the `oci` SDK."""
