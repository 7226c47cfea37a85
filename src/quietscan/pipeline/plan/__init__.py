"""What a run will cost in disk and hours, told before it starts."""
