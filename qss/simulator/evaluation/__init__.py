"""What QSS says of simulated companies, against what their tables hold."""
