"""The SQL ledger: the one source of truth, from which every index can be rebuilt."""
