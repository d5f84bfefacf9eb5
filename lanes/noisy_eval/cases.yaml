# yaml-language-server: $schema=../../contracts/cases.schema.json
version: 1
meta: {data: synthetic, model: "none: a noisy stand-in"}

runs:
  stand_in:
    command: [python3, -B, $LANE_DIR/stand_in.py, $LANE_PORT]
    ready: {port: true}
  answers:
    needs: stand_in
    call: adapter:ask
    each: $LANE_DIR/sums.csv
    args: [$LANE_PORT_stand_in, $.left, $.right]
    parallel: 4
    retry: "429"
    scorer: grading:names_the_sum

cases:
  - id: accuracy
    invariant: noisy_answers_get_no_worse
    check: rows
    run: answers
    key: $.input.sum
    stages:
      - {name: answered, expect: [{path: $.error, absent: true}]}
      - {name: right, expect: [{path: $.score, equals: true}]}
    counts:
      answered: {fail: 0}
    worse_by: 5%

controls:
  - id: fifteen_points_worse
    edit: {file: $LANE_DIR/stand_in.py, replace: LARGEST_KNOWN = 160, with: LARGEST_KNOWN = 130}
    fails: [accuracy]
    message: worse than the pinned ones
