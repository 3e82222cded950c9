"""What the service is asked and what it answers, on the command line and over HTTP alike."""
