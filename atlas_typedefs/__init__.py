"""The Atlas type definitions, as JSON that an admin can also post by hand."""
