"""Size limits. Input past one is refused before any work is done."""

TEXT_CHARS = 1_000_000
QUERY_CHARS = 32_000
NAME_CHARS = 1_000
NOTE_CHARS = 10_000
LIST_ITEMS = 5_000
TEAMS = 1_000
METADATA_CHARS = 256_000
METADATA_DEPTH = 16
BATCH_ITEMS = 100_000
SERVED_BATCH_ITEMS = 2_000
"""What a server on a folder takes by default, since all its orgs wait for one writer."""
HITS = 1_000
PAGE_ITEMS = 10_000
POSITION = 2**31 - 1
TTL_DAYS = 36_500
