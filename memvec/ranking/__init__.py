"""From the rows that a caller may see to an ordered list of hits."""
