"""What runs by itself: pulling, scoring, alerting, delivering and pruning."""
