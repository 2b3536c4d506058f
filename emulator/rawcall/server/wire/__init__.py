"""The wire formats. Each reads a request body into one turn, and writes that turn's events back."""
