"""Code that runs in the Python of a project. lanerunner starts or copies it, and never imports it."""
