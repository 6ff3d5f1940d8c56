"""Control-flow graphs, with their dominators, frontiers and phis."""
