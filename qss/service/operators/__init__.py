"""What an operator does: tokens, metrics, the doctor, and setting Atlas up."""
