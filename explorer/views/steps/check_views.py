"""What `check` found."""
