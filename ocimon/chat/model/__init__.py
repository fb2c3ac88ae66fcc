"""This package talks to model servers, through the OpenAI SDK."""
