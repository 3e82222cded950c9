"""Where a fault began."""
