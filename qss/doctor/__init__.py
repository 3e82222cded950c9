"""What could hide a failure, or hold a pipeline for a wrong reason."""
