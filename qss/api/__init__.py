"""The REST API: the table of operations, served by Flask-RESTX."""
