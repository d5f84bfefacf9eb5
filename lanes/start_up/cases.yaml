# yaml-language-server: $schema=../../contracts/cases.schema.json
version: 1
opt_in: true

cases:
  - {id: greets, check: text, run: {command: [echo, hello]}, equals: hello}

  - id: one_case_is_no_slower
    invariant: features_cost_nothing_until_used
    check: budget
    run: {command: [python3, -m, lanerunner, run, "start_up:greets"]}
    slower_by: 10%

controls:
  - id: a_heavy_import_at_start_up
    edit: {file: lanerunner/cli/main.py, append: "import jinja2, jsonpath_rfc9535, markdown_it\n"}
    fails: [one_case_is_no_slower]
