# yaml-language-server: $schema=../../contracts/cases.schema.json
# An entry may always be imported, so the four modules at the bottom are entries of each layer above them.
x-bottom:
  - &model lanerunner/model.py
  - &errors lanerunner/errors.py
  - &units lanerunner/units.py
  - &version lanerunner/version.py
x-layer: &layer {check: import_gate, invariant: imports_run_downward, transitive: false}

cases:
  - <<: *layer
    id: cli
    entry: [lanerunner/cli/**/*.py, *model, *errors, *units, *version]
    allow:
      [lanerunner.cli, lanerunner.workflows, lanerunner.reports, lanerunner.engine, lanerunner.pins, lanerunner.vcs,
       lanerunner.spec, lanerunner.process.tracker, lanerunner.views, lanerunner.files, tabulate]
    dynamic: ignore  # its registry imports its own modules by name

  - <<: *layer
    id: workflows
    entry: [lanerunner/workflows/**/*.py, *model, *errors, *units, *version]
    allow:
      [lanerunner.workflows, lanerunner.reports, lanerunner.engine, lanerunner.pins, lanerunner.vcs,
       lanerunner.spec, lanerunner.checks, lanerunner.process, lanerunner.timing, lanerunner.views,
       lanerunner.files, distributed]

  - <<: *layer
    id: reports
    entry: [lanerunner/reports/**/*.py, *model, *errors, *units, *version]
    allow: [lanerunner.reports, lanerunner.timing, lanerunner.files, jinja2, markdown_it, markupsafe]
    dynamic: ignore  # its registry imports its own modules by name

  - <<: *layer
    id: engine
    entry: [lanerunner/engine/**/*.py, *model, *errors, *units, *version]
    allow:
      [lanerunner.engine, lanerunner.pins, lanerunner.checks.common, lanerunner.checks.registry,
       lanerunner.process, lanerunner.timing, lanerunner.views, lanerunner.files]

  - <<: *layer
    id: pins
    entry: [lanerunner/pins/**/*.py, *model, *errors, *units, *version]
    allow: [lanerunner.pins, lanerunner.checks, lanerunner.timing, lanerunner.views, lanerunner.files]

  - <<: *layer
    id: vcs
    entry: [lanerunner/vcs/**/*.py, *model, *errors, *units, *version]
    allow: [lanerunner.vcs, lanerunner.files]

  - <<: *layer
    id: spec
    entry: [lanerunner/spec/**/*.py, *model, *errors, *units, *version]
    allow:
      [lanerunner.spec, lanerunner.checks, lanerunner.process.system, lanerunner.views, lanerunner.files, cerberus]

  - <<: *layer
    id: checks
    entry: [lanerunner/checks/**/*.py, *model, *errors, *units, *version]
    allow:
      [lanerunner.checks, lanerunner.timing, lanerunner.imports, lanerunner.views, lanerunner.files, jsonschema_rs]
    dynamic: ignore  # its registry imports its own modules by name

  - <<: *layer
    id: process
    entry: [lanerunner/process/**/*.py, *model, *errors, *units, *version]
    allow: [lanerunner.process, lanerunner.timing, lanerunner.files, psutil]

  - <<: *layer
    id: timing
    entry: [lanerunner/timing/**/*.py, *model, *errors, *units, *version]
    allow: [lanerunner.timing]

  - <<: *layer
    id: imports
    entry: [lanerunner/imports/**/*.py]
    allow: [lanerunner.imports, tree_sitter, tree_sitter_javascript, tree_sitter_typescript]

  - <<: *layer
    id: views
    entry: [lanerunner/views/**/*.py, *model, *errors, *units, *version]
    allow: [lanerunner.views, lanerunner.files, yaml, jsonpath_rfc9535]

  - <<: *layer
    id: files
    entry: [lanerunner/files/**/*.py, *model, *errors, *units, *version]
    allow: [lanerunner.files]

  - <<: *layer
    id: bottom
    entry: [*model, *errors, *units, *version]
    allow: []

  - id: no_cycles
    invariant: imports_run_downward
    check: import_gate
    entry: lanerunner/**/*.py
    acyclic: true
    type_checking: ignore

  - id: only_process_starts_commands
    invariant: commands_start_in_one_place
    check: import_gate
    entry: lanerunner/**/*.py
    forbid: [subprocess, multiprocessing, psutil]
    except: [lanerunner/process/*.py, lanerunner/vcs/git.py, lanerunner/workflows/distribution/cluster.py]

controls:
  - id: cli_imports_checks
    edit: {file: lanerunner/cli/console.py, append: "import lanerunner.checks.registry\n"}
    fails: [cli]
  - id: workflows_imports_cli
    edit: {file: lanerunner/workflows/run.py, append: "import lanerunner.cli.console\n"}
    fails: [workflows]
  - id: reports_imports_engine
    edit: {file: lanerunner/reports/common.py, append: "import lanerunner.engine.engine\n"}
    fails: [reports]
  - id: engine_imports_a_check
    edit: {file: lanerunner/engine/engine.py, append: "import lanerunner.checks.budget\n"}
    fails: [engine]
  - id: pins_imports_engine
    edit: {file: lanerunner/pins/store.py, append: "import lanerunner.engine.engine\n"}
    fails: [pins]
  - id: vcs_imports_pins
    edit: {file: lanerunner/vcs/git.py, append: "import lanerunner.pins.store\n"}
    fails: [vcs]
  - id: spec_imports_engine
    edit: {file: lanerunner/spec/lanes.py, append: "import lanerunner.engine.engine\n"}
    fails: [spec]
  - id: checks_imports_process
    edit: {file: lanerunner/checks/text.py, append: "import lanerunner.process.spawn\n"}
    fails: [checks]
  - id: process_imports_checks
    edit: {file: lanerunner/process/spawn.py, append: "import lanerunner.checks.registry\n"}
    fails: [process]
  - id: timing_imports_process
    edit: {file: lanerunner/timing/verdict.py, append: "import lanerunner.process.system\n"}
    fails: [timing]
  - id: imports_imports_views
    edit: {file: lanerunner/imports/gate.py, append: "import lanerunner.views.view\n"}
    fails: [imports]
  - id: views_imports_checks
    edit: {file: lanerunner/views/view.py, append: "import lanerunner.checks.registry\n"}
    fails: [views]
  - id: files_imports_views
    edit: {file: lanerunner/files/blob.py, append: "import lanerunner.views.view\n"}
    fails: [files, no_cycles]
  - id: model_starts_a_process
    edit: {file: lanerunner/model.py, append: "import psutil\n"}
    fails: [bottom, only_process_starts_commands]
