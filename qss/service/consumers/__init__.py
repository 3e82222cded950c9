"""What a consumer asks: the gate, and every view of the mesh."""
