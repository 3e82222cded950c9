"""Limits on input and on the length of answers. docs/reference/formats.md states those on input."""

from datetime import timedelta

MAX_BYTES = 128 * 2**20
MAX_UNZIPPED_BYTES = 1024 * 2**20
MAX_NAME = 1_000
MAX_ID = 4_000
"""Of a dataset in a question. Its id may be a namespace and a name, and the policy may have rewritten it."""
MAX_CHECKS = 50_000
MAX_EDGES_OF_A_RUN = 1_000_000
MAX_STEPS_PER_NODE = 1_000
"""For tracing a dbt manifest's ephemeral models and tests to their tables, on average over its nodes."""
MAX_NODES = 200_000
"""In a dbt manifest. A real one passes MAX_BYTES first."""
MAX_PARTS = 400_000
"""The objects and list items in one event or contract. Each takes up to 200 times the memory of `{},`."""
MAX_PROMISES = 50_000
MAX_BATCH = 10_000
MAX_PROFILED_COLUMNS = 2_000
MAX_PROFILED_VALUES = 30_000
"""The columns and their metrics, over all batches of a request. They are judged under the write lock."""
MAX_SQL = 200_000
MAX_SQL_STEPS = 1_000_000
MAX_SEMICOLONS = 1_000
"""In one query. sqlglot's tokenizer may copy all its tokens at each."""
MAX_WEIGHT = 1_000_000
MAX_PAGE = 10_000
MAX_FAULTS = 100
"""The most faults to report for one file. Reading JSON Lines stops after this many broken lines."""
MAX_UNREADABLE = 50_000
"""Reading a file stops after this many items that cannot be read."""
MAX_JSON_VALUES = 15_000_000
MIN_CHARACTERS_PER_OBJECT = 10
"""On average, in JSON with more than MAX_PARTS objects. An edge with names of one letter has 33."""
MAX_VALUES_PER_PACKED_BYTE = 30
"""In gzip or a zip. Real files have under 2, and a list of `{}` has over 600."""
MAX_YAML_CHARACTERS = 8 * 2**20
MAX_YAML_DEPTH = 50
MAX_YAML_VALUES = 1_000_000
MAX_ALIASED_VALUES = 100_000
"""The most values that YAML's aliases may repeat."""
MAX_CLOCK_LEAD = timedelta(days=1)
CLOCK_TOLERANCE = timedelta(minutes=5)
"""How far ahead a time may be. A later one is replaced by its arrival, or it would outrank newer results."""

MAX_LISTED = 100
MAX_CAUSES = 5
"""How many items, and how many causes, an answer names. Neither bears on what it decides."""
