"""One turn: from a request to the events of its reply. Start reading at `loop.py`."""
