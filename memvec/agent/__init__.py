"""What an agent works with: sessions, the write policy and the tools."""
