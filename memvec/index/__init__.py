"""Keyword and vector search over the partitions that a caller may read."""
