"""What people see of the mesh: a dataset's quality, its surroundings, what if, and the domains."""
