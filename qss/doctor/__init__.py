"""`qss doctor` finds set-up problems that could hide a failure, or hold a pipeline for a wrong reason."""
