"""From memories and a session to a prompt that fits a budget."""
