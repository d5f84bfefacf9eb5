# yaml-language-server: $schema=../../contracts/cases.schema.json
x-gate: &gate {check: import_gate, entry: lanerunner/**/*.py, invariant: imports_run_downward}

cases:
  - <<: *gate
    id: layers
    exhaustive: true
    layers:
      - [lanerunner.__main__, lanerunner.pytest_plugin]
      - [lanerunner.cli, lanerunner.api, lanerunner.pytest_items]
      - lanerunner.commands
      - [lanerunner.engine, lanerunner.reports, lanerunner.gates.drafts]
      - [lanerunner.pins, lanerunner.spec, lanerunner.state]
      - lanerunner.checks
      - [lanerunner.budget, lanerunner.masking]
      - lanerunner.trees
      - [lanerunner.data, lanerunner.process]
      - lanerunner.files
      - lanerunner.model
      - [lanerunner.lane, lanerunner.errors, lanerunner.next_steps, lanerunner.units, lanerunner.version,
         lanerunner.gates, lanerunner.caller]

  - {<<: *gate, id: no_cycles, acyclic: true}

  - <<: *gate
    id: libraries
    invariant: each_library_has_its_folders
    allow: [lanerunner]
    dynamic: ignore  # the registries import their own modules by name
    ignore_imports:
      - lanerunner.pytest_items -> pytest
      - lanerunner.pytest_plugin -> pytest
      - lanerunner.cli.** -> tabulate
      - lanerunner.commands.distribution.** -> distributed
      - lanerunner.commands.init.** -> yaml
      - lanerunner.reports.** -> jinja2
      - lanerunner.reports.** -> markdown_it
      - lanerunner.reports.** -> markupsafe
      - lanerunner.spec.** -> cerberus
      - lanerunner.spec.** -> cerberus.**
      - lanerunner.checks.** -> jsonschema_rs
      - lanerunner.data.diff.** -> PIL.**
      - lanerunner.data.diff.** -> rapidfuzz.**
      - lanerunner.data.views.** -> jsonpath_rfc9535
      - lanerunner.data.views.** -> jsonpath_rfc9535.**
      - lanerunner.data.views.** -> regex
      - lanerunner.data.formats.** -> PIL.**
      - lanerunner.data.formats.** -> webencodings
      - lanerunner.data.formats.** -> yaml
      - lanerunner.process.** -> psutil
      - lanerunner.model -> typing_extensions
      - lanerunner.gates.js.** -> json5
      - lanerunner.gates.js.** -> tree_sitter
      - lanerunner.gates.js.** -> tree_sitter_javascript
      - lanerunner.gates.js.** -> tree_sitter_typescript
      - lanerunner.gates.js.** -> webencodings
      - lanerunner.gates.js.** -> yaml
      - lanerunner.trees.redirect -> sitecustomize

  - <<: *gate
    id: only_process_starts_commands
    invariant: commands_start_in_one_place
    forbid: [subprocess, multiprocessing, pty]
    except:
      [lanerunner/process/*.py, lanerunner/trees/git.py, lanerunner/caller/row_command.py,
       lanerunner/commands/distribution/cluster.py, lanerunner/gates/sources.py]

  - <<: *gate
    id: judges_start_nothing
    invariant: commands_start_in_one_place
    entry: [lanerunner/checks/**/*.py, lanerunner/reports/**/*.py]
    forbid: [lanerunner.process]
    transitive: false
    ignore_imports: [lanerunner.checks.import_gate -> lanerunner.process.system]  # for the number of cores

controls:
  - id: files_imports_a_higher_layer
    edit: {file: lanerunner/files/blob.py, append: "import lanerunner.data.views.view\n"}
    fails: [layers, no_cycles]
  - id: reports_imports_its_sibling
    edit: {file: lanerunner/reports/common.py, append: "import lanerunner.engine.engine\n"}
    fails: [layers]
  - id: a_cycle_of_types_in_one_layer
    edit:
      file: lanerunner/gates/imports.py
      append: "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import lanerunner.gates.graph\n"
    fails: [no_cycles]
  - id: engine_takes_the_library_of_reports
    edit: {file: lanerunner/engine/engine.py, append: "import jinja2\n"}
    fails: [libraries]
  - id: engine_starts_a_command
    edit: {file: lanerunner/engine/engine.py, append: "import subprocess\n"}
    fails: [only_process_starts_commands]
  - id: a_check_imports_process
    edit: {file: lanerunner/checks/text.py, append: "import lanerunner.process.spawn\n"}
    fails: [judges_start_nothing]
