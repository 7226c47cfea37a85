"""The level of every test and interval. It imports nothing, so that planning need not wait."""

ALPHA = 0.05
