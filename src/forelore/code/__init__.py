"""What source files define, how they refer to each other, and what their tests promise."""
