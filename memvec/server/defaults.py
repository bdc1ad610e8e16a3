"""The server's defaults, apart so that `--help` can show them without importing it."""

HOST = "127.0.0.1"
PORT = 8765
REQUESTS_PER_MINUTE = 6_000
BODY_MEGABYTES = 16
