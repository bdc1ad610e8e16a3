"""The client of a memvec server, and the messages that the two exchange."""
