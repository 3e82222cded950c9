"""The use cases. Each takes the Service and a request, owns its transactions, and returns a document."""
