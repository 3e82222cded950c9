"""What sources said, in their own terms, so that a later document can merge with it."""
