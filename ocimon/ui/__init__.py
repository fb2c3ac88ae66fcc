"""The dashboard: its components, its charts, and the server with its gate."""
