"""Makes small programs for a pass to change, and the numbers to run them on."""
