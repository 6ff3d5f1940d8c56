"""What `check_pass` found, and the iterations of an analysis."""
