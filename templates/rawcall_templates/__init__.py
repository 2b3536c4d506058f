"""Messages and tools to a prompt. Provisional: this package may change from release to release."""
