"""Adapters for MCP and agent frameworks. Each needs its own extra, and none is imported here."""
