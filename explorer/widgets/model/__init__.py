"""What the workbench works on: a tree being edited, its fields, and the code that runs on them."""
