version: 1
frozen: true
tags: [evals]
meta: {data: synthetic, labels: model-labelled}

x-each-source: &each_source
  for_each: [note.txt, page.html, call.vtt, long_log.txt]
  run: extract

x-typed: &typed
  check: schema
  schema: $LANE_DIR/proposals.schema.json
x-unique: &unique
  check: assert
  expect: [{path: "$.proposals[*].field", unique: true}]

runs:
  extract:
    command: [python3, $LANE_DIR/extract.py, $LANE_DIR/sources/$LANE_ITEM]
  extract_long:
    command: [python3, $LANE_DIR/extract.py, $LANE_DIR/sources/long_log.txt]
  refuse:
    command: [python3, $LANE_DIR/extract.py, $LANE_DIR/bad_sources/$LANE_ITEM]
    exit: 3

cases:
  - <<: *each_source
    id: equals_oracle
    invariant: oracle_equality
    check: equals
    select: $.proposals
    fields: {field: $.field, value: $.candidate, excerpt: $.source.excerpt, at: $.source.locator}
    expected: {file: "$LANE_DIR/oracles/${LANE_ITEM}.json", select: $.proposals}
  - <<: *each_source
    id: excerpts_are_exact
    invariant: oracle_spans_are_exact
    check: spans
    select: $.proposals
    source: $LANE_DIR/sources/$LANE_ITEM
    excerpt: $.source.excerpt
    locator: $.source.locator
    ordered: [$.field]
    overlap: false
  - <<: [*typed, *each_source]
    id: values_are_typed
    invariant: oracle_values_are_typed
  - <<: [*unique, *each_source]
    id: field_paths_are_unique
    invariant: oracle_paths_are_unique

  - id: bad_source_is_refused
    invariant: oracle_fails_closed
    for_each: [wrong_type.txt, duplicate_path.html, bad_header.vtt]
    check: equals
    run: refuse
    expected: {file: "$LANE_DIR/oracles/${LANE_ITEM}.json"}
  - <<: *typed
    id: wrong_type_is_caught
    invariant: oracle_fails_closed
    file: $LANE_DIR/bad_outputs/wrong_type.json
    expect_fail: "candidate.*integer"
  - <<: *unique
    id: duplicate_path_is_caught
    invariant: oracle_fails_closed
    file: $LANE_DIR/bad_outputs/duplicate_path.json
    expect_fail: 'cargo\.crates'

  - id: long_source_is_generated
    invariant: oracle_chunks_lose_nothing
    check: equals
    run: {command: [python3, $LANE_DIR/generate_long.py]}
    format: text
    expected: {file: $LANE_DIR/sources/long_log.txt, format: text}
  - id: long_source_crosses_chunks
    invariant: oracle_chunks_lose_nothing
    check: assert
    run: extract_long
    expect: [{path: "$.proposals[?@.chunks.first < @.chunks.last]", count: 6}]
  - id: long_source_repeats
    invariant: oracle_output_is_deterministic
    check: byte_equality
    run: extract_long
    vary: [hash_seed, timezone, locale]
    pin: true
  - id: long_source_under_budget
    check: budget
    run: extract_long
    wall: 10s
    sensitivity: hardware

controls:
  - id: one_source_changed
    edit: {file: $LANE_DIR/sources/call.vtt, replace: "Crates: 8", with: "Crates: 9"}
    fails: ["equals_oracle[call.vtt]"]
  - id: entities_left_encoded
    edit: {file: $LANE_DIR/extract.py, replace: 'html.unescape(found["value"])', with: 'found["value"]'}
    fails: ["equals_oracle[page.html]"]
  - id: offsets_in_utf16
    edit: {file: $LANE_DIR/extract.py, replace: "offset += len(line) + 1", with: "offset += len(line.encode('utf-16-le')) // 2 + 1"}
    fails: ["excerpts_are_exact[note.txt]", "excerpts_are_exact[call.vtt]", "excerpts_are_exact[long_log.txt]"]
  - id: order_reversed
    edit: {file: $LANE_DIR/extract.py, replace: "list(proposals(path))", with: "list(proposals(path))[::-1]"}
    fails: [equals_oracle, excerpts_are_exact]
  - id: integers_left_as_text
    edit: {file: $LANE_DIR/extract.py, replace: '"integer": int', with: '"integer": str'}
    fails: [values_are_typed, equals_oracle]
  - id: proposals_repeated
    edit: {file: $LANE_DIR/extract.py, replace: "list(proposals(path))", with: "[p for p in proposals(path) for _ in 'ab']"}
    fails: [field_paths_are_unique, excerpts_are_exact]
  - id: refusal_comes_with_proposals
    edit: {file: $LANE_DIR/extract.py, replace: '{"error": {"code": refusal', with: '{"proposals": [], "error": {"code": refusal'}
    fails: [bad_source_is_refused]
  - id: schema_takes_any_integer_field
    edit: {file: $LANE_DIR/proposals.schema.json, replace: '{"type": "integer"}', with: "{}"}
    fails: [wrong_type_is_caught]
  - id: duplicate_mended
    edit:
      file: $LANE_DIR/bad_outputs/duplicate_path.json
      replace: 'crates", "type": "integer", "candidate": 13'
      with: 'pallets", "type": "integer", "candidate": 13'
    fails: [duplicate_path_is_caught]
  - id: drifted_generator
    edit: {file: $LANE_DIR/generate_long.py, replace: swept, with: mopped}
    fails: [long_source_is_generated]
  - id: line_lost_between_chunks
    edit: {file: $LANE_DIR/extract.py, replace: "(carry + chunk)", with: "('.' * len(carry) + chunk)"}
    fails: ["equals_oracle[long_log.txt]", long_source_crosses_chunks]
  - id: everything_in_one_chunk
    edit: {file: $LANE_DIR/extract.py, replace: "CHUNK = 4096", with: "CHUNK = 65536"}
    fails: [long_source_crosses_chunks]
  - id: hash_in_the_output
    edit: {file: $LANE_DIR/extract.py, replace: '"type": kind,', with: '"type": kind, "key": hash(field),'}
    fails: [long_source_repeats]
