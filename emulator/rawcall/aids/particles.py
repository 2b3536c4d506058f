"""The small word that completes an English verb, as "off" does in "Turn off the oven and the radio"."""

import re

PARTICLE = "on|off|up|down|in|out"
_FURTHER_ON = rf"(?:(?! and )[^,.;]){{1,80}}? ({PARTICLE})(?= (?:in|at|for|and) |,|\W*$)"
_OWN = re.compile(rf"(?i)^(?:on|off|up|down) | (?:{PARTICLE})\W*$")


def with_its_particle(verb: str, text: str) -> str:
    """The verb alone where the text has it twice or has both "on" and "off", since it may then mean two things."""
    pattern = rf"(?i)\b{re.escape(verb)}\b"
    is_mixed = len(re.findall(pattern, text)) > 1 or {"on", "off"} <= {*re.findall(r"\w+", text.lower())}
    found = None if is_mixed else re.search(rf"{pattern}(?: ({PARTICLE})\b(?!-)|{_FURTHER_ON})", text)
    return f"{verb} {(found[1] or found[2]).lower()}" if found else verb


def has_a_particle(clause: str) -> bool:
    """Of its own, in a clause with no verb, as "the lamp on" has."""
    return bool(_OWN.search(clause))
