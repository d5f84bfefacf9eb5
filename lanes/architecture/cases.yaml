# yaml-language-server: $schema=../../contracts/cases.schema.json
x-gate: &gate {check: import_gate, entry: lanerunner/**/*.py, invariant: imports_run_downward}

cases:
  - <<: *gate
    id: layers
    layers:
      - [lanerunner.cli, lanerunner.api, lanerunner.pytest_items]
      - lanerunner.workflows
      - [lanerunner.engine, lanerunner.reports]
      - [lanerunner.pins, lanerunner.spec]
      - [lanerunner.checks, lanerunner.vcs]
      - [lanerunner.diff, lanerunner.masking]
      - lanerunner.views
      - [lanerunner.formats, lanerunner.process]
      - [lanerunner.files, lanerunner.timing]
      - lanerunner.model
      - [lanerunner.lane, lanerunner.errors, lanerunner.units, lanerunner.version,
         lanerunner.loading, lanerunner.imports, lanerunner.caller]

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
      - lanerunner.workflows.distribution.** -> distributed
      - lanerunner.workflows.init.** -> yaml
      - lanerunner.workflows.init.** -> webencodings
      - lanerunner.reports.** -> jinja2
      - lanerunner.reports.** -> markdown_it
      - lanerunner.reports.** -> markupsafe
      - lanerunner.spec.** -> cerberus
      - lanerunner.spec.** -> cerberus.**
      - lanerunner.checks.** -> jsonschema_rs
      - lanerunner.diff.** -> PIL.**
      - lanerunner.diff.** -> rapidfuzz.**
      - lanerunner.masking.** -> ahocorasick_rs
      - lanerunner.views.** -> jsonpath_rfc9535
      - lanerunner.views.** -> jsonpath_rfc9535.**
      - lanerunner.views.** -> regex
      - lanerunner.formats.** -> PIL.**
      - lanerunner.formats.** -> webencodings
      - lanerunner.formats.** -> yaml
      - lanerunner.process.** -> psutil
      - lanerunner.model -> typing_extensions
      - lanerunner.imports.js.** -> json5
      - lanerunner.imports.js.** -> tree_sitter
      - lanerunner.imports.js.** -> tree_sitter_javascript
      - lanerunner.imports.js.** -> tree_sitter_typescript
      - lanerunner.imports.js.** -> webencodings
      - lanerunner.imports.js.** -> yaml
      - lanerunner.caller.** -> sitecustomize

  - <<: *gate
    id: only_process_starts_commands
    invariant: commands_start_in_one_place
    forbid: [subprocess, multiprocessing, pty]
    except:
      [lanerunner/process/*.py, lanerunner/vcs/git.py, lanerunner/caller/script.py,
       lanerunner/workflows/distribution/cluster.py]

  - <<: *gate
    id: judges_start_nothing
    invariant: commands_start_in_one_place
    entry: [lanerunner/checks/**/*.py, lanerunner/reports/**/*.py]
    forbid: [lanerunner.process]
    transitive: false

controls:
  - id: files_imports_a_higher_layer
    edit: {file: lanerunner/files/blob.py, append: "import lanerunner.views.view\n"}
    fails: [layers, no_cycles]
  - id: reports_imports_its_sibling
    edit: {file: lanerunner/reports/common.py, append: "import lanerunner.engine.engine\n"}
    fails: [layers]
  - id: a_cycle_of_types_in_one_layer
    edit:
      file: lanerunner/imports/model.py
      append: "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import lanerunner.imports.graph\n"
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
