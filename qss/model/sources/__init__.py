"""What is kept of each kind of source, before it becomes datasets, edges, builds and results."""
