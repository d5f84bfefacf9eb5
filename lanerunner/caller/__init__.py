"""The program behind `call` and `each`. It is started as a script, and lanerunner never imports it."""
