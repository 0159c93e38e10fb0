"""Making a right design smaller, with every gain proved."""
