"""The tools and requests of the speed benchmark. They are model-written, and nothing here is scored for accuracy."""

from typing import Any, NamedTuple

TYPES = {"": "string", "int": "integer", "float": "number"}

# Name and arguments | description | a request for it, where it has one
TABLE = """
get_weather city | Get the current weather in a city. | What is the weather in Lisbon?
convert_currency amount:float source target | Convert money between currencies. | Convert 250 USD to JPY.
set_timer minutes:int | Set a countdown timer. | Set a timer for 12 minutes.
get_stock_price symbol | Get the price of a stock. | What is the stock price of NVDA?
translate_text text language | Translate text into a language. | Translate "good evening" into Polish.
book_table restaurant guests:int | Book a table at a restaurant. | Book a table at Osteria Nova for 4 guests.
play_song title artist | Play a song. | Play the song Jolene by Dolly Parton.
track_parcel number | Track a parcel by its number. | Track my parcel, number ZX4471.
find_flights origin destination | Find flights between two cities. | Find flights from Oslo to Nairobi.
set_thermostat degrees:int | Set the thermostat's temperature. | Set the thermostat to 19 degrees.
define_word word | Look up the definition of a word. | Look up the definition of the word petrichor.
find_recipe dish | Find a recipe for a dish. | Find a recipe for mushroom risotto.
circle_area radius:float | Compute the area of a circle. | Compute the area of a circle with radius 7.5.
get_local_time city | Get the local time in a city. | What is the local time in Auckland?
cancel_order order_id:int | Cancel an order. | Please cancel order 88213.
dim_lights room percent:int | Dim the lights in a room. | Dim the kitchen lights to 30 percent.
get_population country | Get the population of a country. | Get the population of Uruguay.
roll_dice count:int sides:int | Roll some dice. | Roll 3 dice with 20 sides.
search_books author | Search the library for books by an author. | Search for books by Ursula Le Guin.
restart_service name | Restart a system service. | Restart the nginx service.
order_taxi pickup destination | Order a taxi. | Order a taxi from Central Station to the airport.
body_mass_index kilograms:float metres:float | Compute a body mass index. | Body mass index for 68 kg and 1.74 m?
add_contact name phone | Add a contact to the address book. | Add a contact: Mira, phone 555-0142.
get_headlines topic | Get news headlines about a topic. | Get the news headlines about astronomy.
reserve_room hotel nights:int | Reserve a hotel room. | Reserve a room at Hotel Alba for 3 nights.
check_balance account | Check the balance of a bank account. | Check the balance of my savings account.
create_folder path | Create a folder. | Create the folder reports/march.
get_air_quality city | Get the air quality in a city. | How is the air quality in Delhi?
add_to_cart product quantity:int | Add a product to the shopping cart. | Add 6 candles to my shopping cart.
movie_rating title | Get the rating of a movie. | Get the rating of the movie Metropolis.
log_run kilometres:float minutes:int | Log a run in the training diary. | Log a run of 8 kilometres in 45 minutes.
find_pharmacy postcode | Find a pharmacy near a postcode. | Find a pharmacy near postcode 10115.
generate_password length:int | Generate a random password. | Generate a password of length 24.
team_score team | Get the latest score of a football team. | Get the latest score of the team Ajax.
water_plants zone | Water the plants in a garden zone.
lock_door door | Lock a door of the house.
get_tides harbour | Get the tide table for a harbour.
shorten_link url | Shorten a web link.
print_document file copies:int | Print a document.
split_bill total:float people:int | Split a bill between people.
get_sunrise place | Get the hour of sunrise at a place.
open_ticket summary | Open a support ticket.
mute_channel channel | Mute a chat channel.
count_calories food | Count the calories in a food.
renew_licence holder | Renew a driving licence.
charge_car percent:int | Charge the electric car.
list_holidays year:int | List the public holidays of a year.
resize_image file width:int | Resize an image.
block_sender address | Block an email sender.
get_horoscope sign | Get the horoscope for a star sign.
schedule_backup hour:int | Schedule a nightly backup.
rent_bicycle station | Rent a bicycle from a station.
check_spelling sentence | Check the spelling of a sentence.
prime_factors value:int | Give the prime factors of an integer.
record_show channel | Record a television show.
get_snow_depth resort | Get the snow depth at a ski resort.
report_pothole street | Report a pothole to the council.
feed_pet grams:int | Dispense food for the pet.
ping_host hostname | Ping a network host.
donate charity amount:float | Donate to a charity.
"""

# Other requests for the first twelve tools, so that the voice row can time a tool that has been used before.
EARLIER_REQUESTS = (
    "Tell me the weather in Quito.",
    "Convert 40 GBP to CHF.",
    "I need a timer for 45 minutes.",
    "Get me the stock price of SAP.",
    'Translate "see you tomorrow" into Greek.',
    "Book us a table for 2 guests at Blue Heron.",
    "Play the song Hey Jude by The Beatles.",
    "Track parcel number QL9020.",
    "Find me flights from Lima to Madrid.",
    "Set my thermostat to 22 degrees.",
    "Define the word sonder.",
    "Find me a recipe for lentil soup.",
)


class Case(NamedTuple):
    request: str
    tool: str
    tools: list[dict[str, Any]]  # the one that is asked for, and two others


def define(signature: str, description: str) -> dict[str, Any]:
    name, *arguments = signature.split()
    properties = {key: {"type": TYPES[kind]} for key, _, kind in (argument.partition(":") for argument in arguments)}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


ROWS = [line.split(" | ") for line in TABLE.strip().splitlines()]
TOOLS = [define(signature, description) for signature, description, *_ in ROWS]
NOTE_TOOL = define("save_note text", "Save a note, word for word.")


def offered_with(index: int) -> list[dict[str, Any]]:
    others = [TOOLS[(index + step) % len(TOOLS)] for step in (20, 40)]
    return [*others[: index % 3], TOOLS[index], *others[index % 3 :]]


CASES = [Case(row[2], row[0].split()[0], offered_with(index)) for index, row in enumerate(ROWS) if len(row) == 3]
