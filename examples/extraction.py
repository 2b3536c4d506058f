"""Turn a sentence into a validated object. Valid is not always right: the default model gets some fields wrong.

python examples/extraction.py [MODEL]
"""

import datetime
import sys
from typing import Literal

from pydantic import BaseModel, Field

from rawcall import Agent, Emulator


class Booking(BaseModel):
    """A restaurant booking."""

    name: str = Field(description="Who the table is for")
    guests: int = Field(ge=1, le=20)
    date: datetime.date
    seating: Literal["inside", "terrace"]


def main(emulator: Emulator) -> None:
    agent = Agent(emulator, output=Booking)
    result = agent.run("A table for six on the terrace on 14 March 2027, please, in the name of Okafor.")
    print(repr(result.output))


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
