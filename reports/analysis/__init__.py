"""What is concluded from the two fits."""
