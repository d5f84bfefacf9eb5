- id: lanerunner-lint
  name: lanerunner lint
  description: Specs load, and each contract says what its spec does.
  entry: lanerunner lint
  language: python
  pass_filenames: false
  always_run: true

- id: lanerunner-verify-static
  name: lanerunner verify --static
  description: Each pin is of its lane as it is now. Runs no command.
  entry: lanerunner verify --static
  language: python
  pass_filenames: false
  always_run: true
