"""The HTTP server behind `rawcall serve`. The command and its endpoints are stable; this Python API is not."""
