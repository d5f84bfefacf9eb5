version: 1
frozen: true
tags: [evals]
meta: {data: synthetic}

x-stages: &stages
  - {name: transport, expect: [{path: $.error, absent: true}]}
  - {name: schema, parse: $.output, schema: contracts/ticket.schema.json}
  - {name: task, parse: $.output, same_as: $.expected, compare: [order, product, issue, action]}

cases:
  - id: sources_match_manifest
    invariant: replay_sources_are_held
    check: manifest
    file: $LANE_DIR/corpus/manifest.json
    covers: $LANE_DIR/corpus/*.jsonl

  - id: generator_reproduces_corpus
    invariant: replay_corpus_is_reproducible
    check: equals
    run: {command: [python3, $LANE_DIR/generate.py, $LANE_OUT]}
    file: $LANE_OUT/manifest.json
    expected: {file: $LANE_DIR/corpus/manifest.json}

  - id: replay
    invariant: replay_outcomes_are_pinned_per_row
    check: rows
    files: [$LANE_DIR/corpus/attempts.jsonl, $LANE_DIR/corpus/negative_controls.jsonl]
    key: $.id
    stages: *stages
    counts:
      transport: {pass: 360, fail: 12}
      schema: {pass: 350, fail: 10}
      task: {pass: 326, fail: 24, not_run: 22}
    pin: true

  - id: negative_controls_never_pass
    invariant: replay_rejects_known_bad_answers
    check: rows
    file: $LANE_DIR/corpus/negative_controls.jsonl
    key: $.id
    stages: *stages
    counts:
      schema: {pass: 6, fail: 6}
      task: {pass: 0, fail: 6, not_run: 6}

controls:
  - id: unlisted_source
    edit: {file: $LANE_DIR/corpus/extra.jsonl, write: "{}\n"}
    fails: [sources_match_manifest]
  - id: appended_attempt
    edit: {file: $LANE_DIR/corpus/attempts.jsonl, append: "{\"id\": \"t999-a1\", \"error\": \"timeout\"}\n"}
    fails: [sources_match_manifest, replay]
  - id: renamed_attempt   # every count stays as it was, so only the per-row pin can notice
    edit: {file: $LANE_DIR/corpus/attempts.jsonl, replace: '"t000-a1"', with: '"t000-a9"'}
    fails: [replay]
  - id: drifted_generator
    edit: {file: $LANE_DIR/generate.py, replace: "What happened?", with: "Why?"}
    fails: [generator_reproduces_corpus]
  - id: loosened_schema
    edit: {file: contracts/ticket.schema.json, replace: '"additionalProperties": false', with: '"additionalProperties": true'}
    fails: [replay, negative_controls_never_pass]
