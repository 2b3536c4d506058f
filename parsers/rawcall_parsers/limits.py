"""Every limit of the package. Each is far above real use; docs/parser.md lists them."""

MAX_TEXT_CHARACTERS = 16_000_000
MAX_NESTING = 100
MAX_INTEGER_DIGITS = 4300  # Python's own default: past it, json.dumps refuses the number.
MAX_NAME_CHARACTERS = 256

MAX_SCHEMA_CHARACTERS = 1_000_000
MAX_SCHEMA_DEPTH = 64
MAX_SCHEMA_ALTERNATIVES = 10_000
MAX_VALIDATION_STEPS = 20_000_000
MAX_EXPLANATION_STEPS = 10_000  # Saying why a value fails costs a thousand times more than finding that it does.
MAX_PATTERN_BACKTRACKS = 20_000

MAX_GRAMMAR_CHARACTERS = 50_000
MAX_GRAMMAR_RULES = 300
MAX_GRAMMAR_NESTING = 30
MAX_GRAMMAR_SECONDS = 2  # Of processor time, for the strings of one call.
