"""Turning text into passages and passages into unit vectors."""
