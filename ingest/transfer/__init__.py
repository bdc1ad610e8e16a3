"""Give memories back as files, and take an export in again."""
