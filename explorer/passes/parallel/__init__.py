"""Passes that decide which loops threads may share, and make the sharing cheap."""
