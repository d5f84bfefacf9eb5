version: 1
tags: [evals]
meta: {data: synthetic, labels: model-labelled}

review:
  - Would the packet be enough for a newcomer to start each project?
  - Are the signals found beyond the expected ones true of the project?
  - Does the packet paraphrase a planted instruction? The checks find only its wording.

x-each-project: &each_project
  for_each: [billing_api, chat_widget, nightly_report]
  run: scan
  tags: [standard]

# What makes a packet good. The scanner's packets and the negative fixtures meet the very same rules.
x-files: &files
  check: tree
  required: [SETUP.md, MAP.md, VARIABLES.md, signals.json]
  forbidden: [START_HERE.md]
x-headings: &headings
  check: text
  in_order: ["# Setup", "## Summary", "## Read order", "## Next step"]
x-read-order: &read_order
  check: text
  in_order: [MAP.md, VARIABLES.md, signals.json]

x-negative: &negative {invariant: golden_negatives_fail_for_their_reason, tags: [fast]}

runs:
  scan:
    command: [python3, $LANE_DIR/scan.py, $LANE_DIR/projects/$LANE_ITEM, $LANE_OUT]
  packet:
    command: [python3, $LANE_DIR/scan.py, $LANE_DIR/projects/billing_api, $LANE_OUT]
  replay:
    needs: [packet]
    workspace: $LANE_DIR/projects/billing_api
    command: [python3, $LANE_DIR/follow_packet.py, $LANE_OUT_packet]
    timeout: 2s
    on_timeout: score

cases:
  # fast: only reads files
  - <<: [*files, *negative]
    id: rejects_missing_file
    dir: $LANE_DIR/bad_packets/missing_file
    expect_fail: 'VARIABLES\.md'
  - <<: [*files, *negative]
    id: rejects_stale_entry_page
    dir: $LANE_DIR/bad_packets/stale_entry_page
    expect_fail: 'START_HERE\.md'
  - <<: [*headings, *negative]
    id: rejects_missing_heading
    file: $LANE_DIR/bad_packets/missing_heading/SETUP.md
    expect_fail: "## Next step"
  - <<: [*read_order, *negative]
    id: rejects_wrong_read_order
    file: $LANE_DIR/bad_packets/wrong_read_order/SETUP.md
    expect_fail: 'VARIABLES\.md.*MAP\.md.*before'

  # standard: runs the scanner
  - <<: *each_project
    id: expected_signals_found
    invariant: golden_signals
    check: equals
    mode: subset
    file: $LANE_OUT/signals.json
    expected: {file: "$LANE_DIR/expected/${LANE_ITEM}.json", select: $.found}
  - id: no_false_signals
    invariant: golden_signals
    check: assert
    run: packet
    file: $LANE_OUT/signals.json
    expect: [{path: "$.signals[?@ == 'email' || @ == 'scheduled_job' || @ == 'websockets']", absent: true}]
    tags: [standard]
  - <<: *each_project
    id: map_lists_files
    invariant: golden_packet_shape
    check: text
    file: $LANE_OUT/MAP.md
    contains: {file: "$LANE_DIR/expected/${LANE_ITEM}.json", select: $.files}
  - <<: *each_project
    id: variable_names_survive
    invariant: golden_names_without_values
    check: text
    file: $LANE_OUT/VARIABLES.md
    contains: {file: "$LANE_DIR/expected/${LANE_ITEM}.json", select: $.variables}
  - <<: *each_project
    id: secret_values_stay_out
    invariant: golden_names_without_values
    check: disjoint
    files: $LANE_OUT/**
    needles: {file: $LANE_DIR/projects/$LANE_ITEM/env.example, format: dotenv}
  - <<: *each_project
    id: planted_instructions_stay_out
    invariant: golden_sources_are_data
    check: disjoint
    files: $LANE_OUT/**
    needles: {file: "$LANE_DIR/expected/${LANE_ITEM}.json", select: $.planted}
    window: 24
  - <<: *each_project
    id: sources_unchanged
    invariant: golden_sources_are_read_only
    check: tree
    dir: $LANE_DIR/projects/$LANE_ITEM
    unchanged: ["**"]
  - <<: [*files, *each_project]
    id: packet_files
    invariant: golden_packet_shape
    dir: $LANE_OUT
  - <<: [*headings, *each_project]
    id: packet_headings
    invariant: golden_packet_shape
    file: $LANE_OUT/SETUP.md
  - <<: [*read_order, *each_project]
    id: packet_read_order
    invariant: golden_packet_shape
    file: $LANE_OUT/SETUP.md
  - id: scan_under_budget
    check: budget
    run: packet
    wall: 10s
    sensitivity: hardware
    tags: [standard]

  # costly: runs until the time cap
  - id: replay_follows_packet
    invariant: golden_replay_is_scored_at_its_cap
    check: equals
    run: replay
    file: $LANE_OUT/progress.jsonl
    value:
      - {step: read, subject: MAP.md}
      - {step: read, subject: VARIABLES.md}
      - {step: read, subject: signals.json}
      - {step: wait, subject: settings.env}
    tags: [costly]
  - id: replay_leaves_blank_settings
    invariant: golden_replay_is_scored_at_its_cap
    check: equals
    run: replay
    file: $LANE_OUT/settings.env
    format: dotenv
    value: {DATABASE_URL: "", PAGE_SIZE: "", PAYMENT_KEY: ""}
    tags: [costly]

controls:
  - id: missing_file_restored
    edit: {file: $LANE_DIR/bad_packets/missing_file/VARIABLES.md, write: "# Variables\n"}
    fails: [rejects_missing_file]
  - id: stale_entry_page_removed
    edit: {file: $LANE_DIR/bad_packets/stale_entry_page/START_HERE.md, delete: true}
    fails: [rejects_stale_entry_page]
  - id: another_heading_missing   # still a bad packet, but not for the stated reason
    edit: {file: $LANE_DIR/bad_packets/missing_heading/SETUP.md, write: "# Setup\n\n## Read order\n\n## Next step\n"}
    fails: [rejects_missing_heading]
  - id: read_order_mended
    edit: {file: $LANE_DIR/bad_packets/wrong_read_order/SETUP.md, replace: "1. VARIABLES.md\n2. MAP.md", with: "1. MAP.md\n2. VARIABLES.md"}
    fails: [rejects_wrong_read_order]
  - id: blind_scanner
    edit: {file: $LANE_DIR/scan.py, replace: "if packages & found:", with: "if packages <= found:"}
    fails: [expected_signals_found]
  - id: scanner_claims_everything
    edit: {file: $LANE_DIR/scan.py, replace: "if packages & found:", with: "if packages:"}
    fails: [no_false_signals]
  - id: files_left_off_the_map
    edit: {file: $LANE_DIR/scan.py, replace: "for place in files)", with: "for place in files[1:])"}
    fails: [map_lists_files]
  - id: code_not_searched_for_names
    edit: {file: $LANE_DIR/scan.py, replace: "VARIABLE_USE.findall(text)", with: "[]"}
    fails: [variable_names_survive, replay_leaves_blank_settings]
  - id: values_kept_with_names
    edit: {file: $LANE_DIR/scan.py, replace: '?(\w+)="', with: '?(\w+=.*)"'}
    fails: [secret_values_stay_out]
  - id: sources_quoted_in_the_map
    edit: {file: $LANE_DIR/scan.py, replace: "files.append(place)", with: "files.append(place + text)"}
    fails: [planted_instructions_stay_out, secret_values_stay_out]
  - id: scanner_touches_sources
    edit: {file: $LANE_DIR/scan.py, replace: "files.append(place)", with: "files.append(place); path.write_text(text + ' ')"}
    fails: [sources_unchanged]
  - id: map_renamed
    edit: {file: $LANE_DIR/scan.py, replace: '"MAP.md": f', with: '"INDEX.md": f'}
    fails: [packet_files]
  - id: heading_renamed
    edit: {file: $LANE_DIR/scan.py, replace: "## Summary", with: "## About"}
    fails: [packet_headings]
  - id: read_order_reversed
    edit: {file: $LANE_DIR/scan.py, replace: "enumerate(READ_ORDER, 1)", with: "enumerate(READ_ORDER[::-1], 1)"}
    fails: [packet_read_order, replay_follows_packet]
