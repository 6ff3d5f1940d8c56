"""Views of the answers about a whole step: its time, its memory and its faults."""
