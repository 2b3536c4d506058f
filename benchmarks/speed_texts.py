"""The questions and passages of the speed benchmark. They are model-written."""

import random
import re
from collections.abc import Callable

_TOPICS = """
why leaves change colour in autumn, why cats purr, how bread rises, what makes a good apology, how paper was invented,
how a bicycle stays upright, how bees make honey, why the sea is salty, how volcanoes form, why we dream, how a violin
makes sound, why iron rusts, how glaciers carve valleys, why birds migrate, how soap cleans, how vaccines work, why the
sky is blue, how cheese is made, why empires fall, how spiders spin webs, how a compass works, why onions make us cry,
how coral reefs grow, why stars twinkle, how glass is made, why camels have humps, how caves form, why bridges have
arches, how seeds travel, why the moon has phases, how wool becomes yarn, why deserts are dry, how whales breathe
"""
QUESTIONS = [f"Explain in a paragraph {' '.join(topic.split())}." for topic in _TOPICS.split(",")]

_NOTES = """
The allotment committee met on Tuesday evening in the back room of the library. Eleven members came, and two sent their
apologies. The treasurer said that the water bill had doubled since last spring, mostly because of a leak beside the
north gate, and that the plumber could come before the end of the month. It was agreed that hoses should not be left
running overnight. Three plots have stood empty for a year and will be offered to the first people on the waiting list.
Several members complained that the compost bays are being filled with plastic pots and wire, so a new sign will be
painted. The autumn show will take place on the second Saturday of September, with classes for beans, onions, dahlias
and the oddest vegetable. Volunteers are needed to carry tables, to serve tea and to sell raffle tickets. The fox has
been seen again near the hen house, and the fence there will be raised by half a metre. The next meeting is in six
weeks, at the same time and in the same place. To service the pump, first switch off the power at the wall and close
both valves. Put a shallow tray under the housing, because about a litre of water will run out. Undo the four bolts on
the front cover a little at a time, working across the diagonal, and lift the cover straight off so that the seal is not
pinched. Look at the blades for cracks and pull away any hair or weed that has wound itself round the shaft. If the seal
is flat, brittle or torn, fit a new one and smear it with a little silicone grease. Rinse the basket under a tap, and
never knock it against a hard surface. Put everything back in the reverse order and tighten the bolts by hand only. Open
the valves, wait until air stops hissing from the vent, and then restore the power. The pump should run quietly within a
minute. If it rattles or the pressure stays low, switch it off again and check that the cover sits level all the way
round before you call the supplier. The ferry leaves the north quay at a quarter past seven and takes a little under two
hours. Foot passengers board last, after the lorries and the bicycles. Dogs may travel on the open deck but not in the
lounge. In rough weather the crossing is sometimes cancelled at short notice, and tickets are then good for any sailing
that week. A bus meets every boat and stops at the church, the school and the lighthouse. The only shop on the island
closes at noon on Wednesdays. Visitors are asked to carry their rubbish home and to keep away from the nesting terns.
The museum has moved its maps to a cooler room in the cellar. Readers may order three at a time and must use a pencil
for their notes. Photographs are allowed without a flash. The oldest chart shows the river before it was straightened,
with two mills that have since been pulled down. A retired surveyor is making a list of the field names and would
welcome any help.
"""
_SENTENCES = re.split(r"(?<=\.) ", " ".join(_NOTES.split()))


def passage(seed: int, tokens: int, count: Callable[[str], int]) -> str:
    """Sentences in an order of their own, so that a model can only copy them, until there are enough tokens."""
    sentences, text = random.Random(seed).sample(_SENTENCES, len(_SENTENCES)), ""
    while count(text) < tokens:
        text = f"{text} {sentences.pop()}".lstrip()
    return text
