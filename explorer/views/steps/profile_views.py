"""What `profile` measured."""
