"""Things that continue a prompt. Each is imported only when it is used."""
