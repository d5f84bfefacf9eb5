"""What lanerunner keeps in `.lanerunner/` between runs."""
