"""What `memory` counted."""
