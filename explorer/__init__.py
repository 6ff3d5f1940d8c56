"""IR Explorer: see where data lives and what a compiler does with it."""
