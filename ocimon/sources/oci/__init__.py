"""A real tenancy, read through the `oci` SDK."""
