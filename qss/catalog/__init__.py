"""The catalog decides which names are one dataset, and gives each dataset a domain and a node number."""
