"""Turns a layout into the smallest edit of the user's own declarations."""
