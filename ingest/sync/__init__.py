"""Keep the store in step with a folder: walk it, compare, and write the difference."""
