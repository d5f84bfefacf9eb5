# yaml-language-server: $schema=../../contracts/cases.schema.json
version: 1
runs:
  showcase:
    command: [python3, -B, $LANE_DIR/showcase.py]

cases:
  - id: determinism_run_to_run_byte_equality
    invariant: public_showcase_json_byte_equality
    check: byte_equality
    run: showcase
    strip: [total_runtime_ms]
    pin: true

  - id: all_claims_supported
    invariant: public_showcase_all_claims_supported
    check: assert
    run: showcase
    expect:
      - {path: $.all_claims_supported, equals: true}
      - {path: "$.scenes[*].all_claims_supported", equals: true, count: 4}

  - id: runtime_under_budget
    check: budget
    run: showcase
    wall: 30s
    sensitivity: hardware

  - id: pure_composition_no_new_mechanism
    invariant: public_showcase_pure_composition
    check: import_gate
    entry: [$LANE_DIR/showcase.py]
    roots: [$LANE_DIR]
    allow: [core, chat, teaching]

controls:
  - id: garbled_answers
    edit: {file: $LANE_DIR/chat/__init__.py, replace: "Yes: {reasons}.", with: "Yes: {reasons[::-1]}."}
    fails: [determinism_run_to_run_byte_equality]
  - id: proposals_skip_review
    edit:
      file: $LANE_DIR/teaching/__init__.py
      replace: self._waiting.append(proposal)
      with: self._waiting.append(proposal); self._store.add(proposal)
    fails: [all_claims_supported, determinism_run_to_run_byte_equality]
  - id: outside_mechanism
    edit: {file: $LANE_DIR/core/__init__.py, append: "\ndef embed():\n    import numpy\n"}
    fails: [pure_composition_no_new_mechanism]
