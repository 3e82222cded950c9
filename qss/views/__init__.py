"""Builds the views of the mesh that people read: a dataset's quality, its lineage graph, what-ifs and domains."""
