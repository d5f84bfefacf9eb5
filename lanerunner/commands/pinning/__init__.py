"""`pin`: works out what would move, and then moves it."""
