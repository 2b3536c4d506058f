"""Turn a sentence into a validated object. Valid is not always right: a small model may get a field wrong.

python examples/extraction.py [MODEL]
"""

import datetime
import sys
from typing import Literal

from pydantic import BaseModel, Field

from rawcall import Emulator


class Booking(BaseModel):
    """A restaurant booking."""

    name: str = Field(description="Who the table is for")
    guests: int = Field(ge=1, le=20)
    date: datetime.date
    seating: Literal["inside", "terrace"]
    phone: str | None = Field(default=None, description="Leave it out if none is given")


def main(emulator: Emulator) -> None:
    request = "A table for six on the terrace on 14 March 2027, please, in the name of Okafor."
    reply = emulator.complete(request, response_format=Booking)
    print(reply.text if reply.parsed is None else repr(reply.parsed))


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
