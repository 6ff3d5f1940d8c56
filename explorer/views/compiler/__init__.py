"""Views for those who work on the IR itself: writing it, stepping it and checking passes."""
