"""This package runs the web server: start-up, sign-in, access, limits, health and logs."""
