# yaml-language-server: $schema=../../contracts/cases.schema.json
version: 1
meta: {data: synthetic}

runs:
  api:
    command: [python3, -B, $LANE_DIR/app.py, $LANE_PORT]
    ready: {http: /health}
  replies:
    needs: api
    call: client:get
    each: $LANE_DIR/requests.jsonl
    args: [$LANE_PORT_api, $.path]

cases:
  - id: replies_are_pinned
    invariant: service_replies_are_fixed
    check: sha_pin
    run: replies

  - id: median_latency
    invariant: service_answers_quickly
    check: budget
    run: replies
    reported: {path: "$[*].elapsed_ms", unit: ms, aggregate: median}
    wall: 100ms
    sensitivity: hardware

controls:
  - id: accents_kept
    edit: {file: $LANE_DIR/app.py, replace: '"NFKD"', with: '"NFC"'}
    fails: [replies_are_pinned]
  - id: refusal_as_a_success
    edit: {file: $LANE_DIR/app.py, replace: "reply(422,", with: "reply(200,"}
    fails: [replies_are_pinned]
  - id: handler_sleeps
    edit: {file: $LANE_DIR/app.py, replace: "url = urlsplit", with: "__import__('time').sleep(0.25); url = urlsplit"}
    fails: [median_latency]
