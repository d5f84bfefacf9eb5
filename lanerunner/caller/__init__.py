"""Code that runs in the Python of a project. lanerunner starts it, and never imports it."""
