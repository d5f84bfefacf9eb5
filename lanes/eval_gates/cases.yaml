version: 1
tags: [evals]
meta: {data: synthetic, labels: model-labelled}

cases:
  - id: holdout_is_not_in_prompts
    invariant: gates_holdout_is_unseen
    check: disjoint
    files: $LANE_DIR/prompts/**
    needles: {file: $LANE_DIR/holdout.jsonl, select: "$[*].input"}
    window: 30
  - id: holdout_is_pinned
    invariant: gates_holdout_is_fixed
    check: sha_pin
    file: $LANE_DIR/holdout.jsonl
    store: false

  - id: prompts_are_locked
    invariant: gates_prompts_are_locked
    check: manifest
    file: $LANE_DIR/prompts.sha256
    covers: $LANE_DIR/prompts/**

  - id: python_client_only_in_adapters
    invariant: gates_only_adapters_reach_a_model
    check: import_gate
    entry: [$LANE_DIR/triage/**/*.py]
    roots: [$LANE_DIR]
    forbid: [openai, anthropic, llama_cpp, httpx, requests, urllib.request, http.client]
    except: [$LANE_DIR/triage/adapters/**]
  - id: typescript_client_only_in_adapters
    invariant: gates_only_adapters_reach_a_model
    check: import_gate
    entry: [$LANE_DIR/web/**/*.ts]
    roots: [$LANE_DIR/web]
    forbid: [openai, "@anthropic-ai/sdk"]
    except: [$LANE_DIR/web/adapters/**]

controls:
  - id: holdout_item_rewrapped_into_a_prompt
    edit: {file: $LANE_DIR/prompts/system.md, append: "For example: BOTH AERIALS had snapped\n  off the router\n"}
    fails: [holdout_is_not_in_prompts, prompts_are_locked]
  - id: label_changed
    edit: {file: $LANE_DIR/holdout.jsonl, replace: '"order": "UK-48213"', with: '"order": "UK-48214"'}
    fails: [holdout_is_pinned]
  - id: unlisted_prompt
    edit: {file: $LANE_DIR/prompts/hint.md, write: "Prefer refund.\n"}
    fails: [prompts_are_locked]
  - id: python_client_outside_adapters
    edit: {file: $LANE_DIR/triage/main.py, append: "import openai\n"}
    fails: [python_client_only_in_adapters]
  - id: typescript_client_outside_adapters
    edit: {file: $LANE_DIR/web/summary.ts, append: "export const client = await import(\"openai\");\n"}
    fails: [typescript_client_only_in_adapters]
