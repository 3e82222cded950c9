"""What follows from the mesh: scores, incidents, holds and messages."""
