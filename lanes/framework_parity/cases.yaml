version: 1
opt_in: true
tags: [frameworks]
meta: {data: synthetic}

x-needs-promptfoo: &needs_promptfoo {env: [PARITY_NODE, PARITY_PROMPTFOO], commands: [unshare]}
x-needs-deepeval: &needs_deepeval {env: [PARITY_DEEPEVAL_PYTHON], commands: [unshare]}

# Each framework starts in an empty folder that is also its home, with no network and none of your keys.
x-promptfoo: &promptfoo
  cwd: $LANE_OUT
  inherit_env: [PATH]
  env: {HOME: $LANE_OUT, PROMPTFOO_DISABLE_TELEMETRY: 1, PROMPTFOO_DISABLE_UPDATE: 1}
x-deepeval: &deepeval
  cwd: $LANE_OUT
  inherit_env: [PATH]
  env: {HOME: $LANE_OUT, DEEPEVAL_TELEMETRY_OPT_OUT: 1, DEEPEVAL_UPDATE_WARNING_OPT_IN: 0, DEEPEVAL_DISABLE_DOTENV: 1}

x-records: &records {check: equals, mode: records, key: $.id}
x-oracle: &oracle {file: lanes/offline_replay/corpus/oracle.jsonl}

runs:
  promptfoo_version:
    <<: *promptfoo
    command: [unshare, -n, -r, "${env:PARITY_NODE}", "${env:PARITY_PROMPTFOO}", --version]
  promptfoo_config:
    once: true
    command:
      - python3
      - $LANE_DIR/promptfoo_config.py
      - $LANE_OUT/config.json
      - contracts/ticket.schema.json
      - lanes/offline_replay/corpus/attempts.jsonl
      - lanes/offline_replay/corpus/negative_controls.jsonl
  promptfoo_eval:
    <<: *promptfoo
    needs: [promptfoo_config]
    command: [unshare, -n, -r, "${env:PARITY_NODE}", "${env:PARITY_PROMPTFOO}", eval,
              --config, $LANE_OUT_promptfoo_config/config.json, --output, results.json,
              --no-cache, --no-write, --no-share, --no-table, --no-progress-bar]
    exit: [0, 100]   # 100 means that some rows failed, as they should here
  promptfoo:
    needs: [promptfoo_eval]
    command: [python3, $LANE_DIR/normalise.py, promptfoo, $LANE_OUT_promptfoo_eval/results.json]

  deepeval_version:
    <<: *deepeval
    command: [unshare, -n, -r, "${env:PARITY_DEEPEVAL_PYTHON}", -c, "import deepeval; print(deepeval.__version__)"]
  deepeval_eval:
    <<: *deepeval
    command:
      - unshare
      - -n
      - -r
      - ${env:PARITY_DEEPEVAL_PYTHON}
      - $LANE_DIR/deepeval_replay.py
      - results.json
      - $LANE_ROOT/contracts/ticket.schema.json
      - $LANE_ROOT/lanes/offline_replay/corpus/attempts.jsonl
      - $LANE_ROOT/lanes/offline_replay/corpus/negative_controls.jsonl
  deepeval:
    needs: [deepeval_eval]
    command: [python3, $LANE_DIR/normalise.py, deepeval, $LANE_OUT_deepeval_eval/results.json]

cases:
  - id: promptfoo_version
    invariant: parity_versions_are_exact
    check: equals
    run: promptfoo_version
    format: text
    expected: {file: $LANE_DIR/versions/promptfoo.txt, format: text}
    requires: *needs_promptfoo
  - id: deepeval_version
    invariant: parity_versions_are_exact
    check: equals
    run: deepeval_version
    format: text
    expected: {file: $LANE_DIR/versions/deepeval.txt, format: text}
    requires: *needs_deepeval

  - id: promptfoo_repeats
    invariant: parity_runs_repeat
    check: byte_equality
    run: promptfoo
    pin: true
    after: [promptfoo_version]
  - id: deepeval_repeats
    invariant: parity_runs_repeat
    check: byte_equality
    run: deepeval
    pin: true
    after: [deepeval_version]

  - <<: *records
    id: promptfoo_equals_oracle
    invariant: parity_record_for_record
    run: promptfoo
    expected: *oracle
    after: [promptfoo_version]
  - <<: *records
    id: deepeval_equals_oracle
    invariant: parity_record_for_record
    run: deepeval
    expected: *oracle
    after: [deepeval_version]
  - <<: *records
    id: frameworks_agree
    invariant: parity_record_for_record
    run: promptfoo
    expected: {run: deepeval}
    after: [promptfoo_version, deepeval_version]

controls:
  - id: other_promptfoo
    edit: {file: $LANE_DIR/versions/promptfoo.txt, write: "0.0.0\n"}
    fails: [promptfoo_version]
  - id: other_deepeval
    edit: {file: $LANE_DIR/versions/deepeval.txt, write: "0.0.0\n"}
    fails: [deepeval_version]
  - id: clock_in_the_records
    edit: {file: $LANE_DIR/normalise.py, replace: '{"id": key, ', with: '{"id": key, "at": __import__("time").time(), '}
    fails: [promptfoo_repeats, deepeval_repeats]
  - id: promptfoo_ignores_the_schema
    edit: {file: $LANE_DIR/promptfoo_config.py, replace: '"value": shape, ', with: ""}
    fails: [promptfoo_equals_oracle, frameworks_agree]
  - id: deepeval_minds_key_order
    edit: {file: $LANE_DIR/deepeval_replay.py, replace: "json.loads(text), sort_keys=True", with: "json.loads(text)"}
    fails: [deepeval_equals_oracle, frameworks_agree]
