version: 1
opt_in: true
tags: [live]
meta: {data: synthetic, labels: model-labelled}
secrets: [EVAL_LIVE_API_KEY]

review:
  - Are the wrong answers the model's fault, or are those tickets ambiguous?

runs:
  server:   # with a URL there is nothing to serve, and it only waits
    command: |
      case $EVAL_LIVE_ENDPOINT in
        *.gguf) exec llama-server --model "$EVAL_LIVE_ENDPOINT" --host 127.0.0.1 --port "$LANE_PORT" ;;
        *) echo "another server is listening"; exec sleep 86400 ;;
      esac
    ready: {log: server is listening, within: 10m}
  answers:
    needs: server
    call: lanes.eval_gates.triage.main:triage
    each: lanes/eval_gates/holdout.jsonl
    args: [$.input, contracts/ticket.schema.json]
    timeout: 1h

cases:
  - id: holdout_is_not_in_prompts
    invariant: live_cheap_gates_come_first
    check: disjoint
    files: lanes/eval_gates/prompts/**
    needles: {file: lanes/eval_gates/holdout.jsonl, select: "$[*].input"}
    window: 30
  - id: prompts_are_locked
    invariant: live_cheap_gates_come_first
    check: manifest
    file: lanes/eval_gates/prompts.sha256
    covers: lanes/eval_gates/prompts/**

  - id: schema_converts_to_grammar
    invariant: live_schemas_have_grammars
    for_each: {glob: contracts/*.schema.json}
    requires: {env: [LLAMA_CPP_DIR]}
    check: text
    run: {command: [python3, "${env:LLAMA_CPP_DIR}/examples/json_schema_to_grammar.py", $LANE_ITEM]}
    matches: "(?m)^root ::= "

  - id: holdout_pass_rate
    invariant: live_score_meets_the_stated_rate
    after: [holdout_is_not_in_prompts, prompts_are_locked, schema_converts_to_grammar]
    requires: {env: [EVAL_LIVE_ENDPOINT]}
    check: rows
    run: answers
    key: $.input.id
    stages:
      - {name: transport, expect: [{path: $.error, absent: true}]}
      - {name: schema, parse: $.output, schema: contracts/ticket.schema.json}
      - {name: task, parse: $.output, same_as: $.input.expected, compare: [order, product, issue, action]}
    counts:
      transport: {pass: 20}
      task: {min_pass_rate: 0.8}

controls:
  - id: holdout_item_in_a_prompt
    edit: {file: lanes/eval_gates/prompts/system.md, append: "Both aerials had snapped off the router\n"}
    fails: [holdout_is_not_in_prompts, prompts_are_locked]
  - id: schema_without_a_grammar   # the converter stops with an error rather than print a grammar with no root
    edit: {file: contracts/ticket.schema.json, replace: '"^[A-Z]{2}-[0-9]{5}$"', with: '"[A-Z]{2}-[0-9]{5}"'}
    fails: ["schema_converts_to_grammar[contracts/ticket.schema.json]"]
    message: Pattern must start with
  - id: ticket_never_sent
    edit: {file: lanes/eval_gates/triage/main.py, replace: '"content": ticket}', with: '"content": "Order EU-00000."}'}
    fails: [holdout_pass_rate]
