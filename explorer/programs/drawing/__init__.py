"""What both kinds of window share: pixels, the shapes drawn on them, and the screen they go to."""
