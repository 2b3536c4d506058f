"""The times of day that a text speaks of, in English or in figures."""

import re
from datetime import time

_PARTS = {"quarter past": 15, "half past": 30, "quarter to": -15}  # minutes
_HALF_OF_DAY = "morning|afternoon|evening"
CLOCK_TIME = re.compile(
    rf"""\b(?: (?P<noon>noon|midnight)
    | (?:(?P<opening>{_HALF_OF_DAY})\ )? (?:(?P<part>{"|".join(map(re.escape, _PARTS))})\ )?
      (?<![\d:.$])(?P<hour>[01]?\d|2[0-3]) (?::(?P<minute>[0-5]\d))? (?P<clock>\ o["']clock)?
      (?P<half>\ ?[ap]m|\ ?[ap]\.m|\ tonight|\ in\ the\ (?:{_HALF_OF_DAY}))?
      (?(half)|(?(minute)|(?(clock)|(?(part)|(?!))))) )\b(?!:\d)""",  # a bare number is no time
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def times_meant(found: re.Match[str]) -> list[time]:
    """There are two where nothing says which half of the day is meant."""
    said = {name: text.lower() for name, text in found.groupdict().items() if text}
    if "noon" in said:
        return [time(12 if said["noon"] == "noon" else 0)]
    hour, half = int(said["hour"]), said.get("half", said.get("opening", "")).strip()
    minutes = 60 * hour + int(said.get("minute", 0)) + _PARTS.get(said.get("part", ""), 0)
    if hour > 12 or (said["hour"].startswith("0") and not half):
        return [time(*divmod(minutes % (24 * 60), 60))]
    early, late = (time(*divmod(minutes % (12 * 60) + later * 60, 60)) for later in (0, 12))
    return [early, late] if not half else [early] if half.endswith(("am", "a.m", "morning")) else [late]
