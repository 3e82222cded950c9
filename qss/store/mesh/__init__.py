"""What the mesh is built from: lineage, builds, results, the policy and decisions."""
