"""`audit`, `bisect`, `vary`, `verify`, shards and clusters, on runs with `call` and `each` and on services."""

import json

import pytest
from harness import PLAIN_HTTP

LOGIC = """
def double(n):
    return {"twice": 2 * n, "note": "fine"}
"""
SERVER = """
import plain_http
plain_http.serve(lambda path: (200, '{"price": 23, "note": "fine"}'))
"""
CLIENT = """
import os, plain_http
print(plain_http.get(os.environ["LANE_PORT_api"], "/")[1])
"""
SPEC = """
runs:
  one: {call: "logic:double", args: [4]}
  many: {call: "logic:double", each: $LANE_DIR/rows.jsonl, args: [$.n]}
  api: {command: [python3, server.py], ready: {port: true}, once: true}
  client: {command: [python3, client.py], needs: api}
cases:
  - {id: called, check: assert, run: one, expect: [{path: $.twice, equals: 8}]}
  - id: rows
    check: rows
    run: many
    key: $.input.n
    stages: [{name: right, expect: [{path: $.output.twice, equals_path: $.input.gold}]}]
    counts: {right: {min_pass_rate: 1}}
  - {id: served, check: assert, run: client, expect: [{path: $.price, equals: 23}]}
  - {id: served_too, check: text, run: {command: [python3, client.py], needs: api}, contains: price}
"""
CONTROLS = """
controls:
  - {id: triple, edit: {file: src/logic.py, replace: "2 *", with: "3 *"}, fails: [called, rows]}
  - {id: dearer, edit: {file: server.py, replace: "23", with: "24"}, fails: served}
  - {id: raises, edit: {file: src/logic.py, replace: "2 *", with: "1 / 0 *"}, fails: called}
  - {id: down, edit: {file: server.py, replace: plain_http.serve, with: print}, fails: served}
"""


@pytest.fixture
def shop(project):
    project.write("src/logic.py", LOGIC)
    project.write("plain_http.py", PLAIN_HTTP)
    project.write("server.py", SERVER)
    project.write("client.py", CLIENT)
    project.write(".gitignore", "__pycache__\n")
    project.write("lanes/t/rows.jsonl", '{"n": 1, "gold": 2}\n{"n": 2, "gold": 4}\n')
    project.lane(SPEC)
    project.commit()
    return project


def audited(project, code=0):
    [lane] = json.loads(project.cli("audit", "--json", code=code).out)["lanes"]
    return lane, {output["output"]: output["unnoticed"] for output in lane["outputs"]}


def test_audit_edits_the_function_and_the_service_of_the_copy(shop):
    shop.lane(SPEC + CONTROLS)
    lane, unnoticed = audited(shop, code=1)
    assert [control["id"] for control in lane["controls"] if control["caught"]] == ["triple", "dearer"]
    assert unnoticed["stdout of one"] == unnoticed["stdout of client"] == ["$.note"]
    assert unnoticed["stdout of many"] == ["$[*].output.note"]


@pytest.mark.parametrize(("view", "blind"), [("", []), ("strip: note", ["$[*].output.note"])])
def test_a_digest_of_rows_notices_only_what_it_holds(shop, view, blind):
    shop.lane(SPEC + f"  - {{id: steady, check: sha_pin, run: many, {view}}}\n")
    shop.cli("pin", "t")
    assert audited(shop)[1]["stdout of many"] == blind


def test_audit_passes_over_a_waived_case_and_a_race(project):
    project.lane("""
        cases:
          - {id: a, check: text, run: {command: echo a}, equals: a}
          - {id: b, check: text, run: {command: echo a}, equals: b, waive: {reason: later, until: 2999-01-01}}
          - {id: c, check: budget, run: {command: cat lanes/t/contract.md}, slower_by: 50%}
    """)
    project.cli("pin", "t")
    project.commit()
    assert audited(project)[1] == {"stdout of a": []}


@pytest.mark.parametrize(
    ("case", "file", "old"),
    [("called", "src/logic.py", "2 *"), ("rows", "src/logic.py", "2 *"), ("served", "server.py", "23")],
)
def test_bisect_calls_and_serves_each_commit_s_own_code(shop, case, file, old):
    good = shop.commit()
    shop.commit()
    shop.replace(file, old, f"1{old}")
    culprit = shop.commit()
    shop.commit()
    assert shop.cli("bisect", f"t:{case}", "--good", good).out.split()[-1] == culprit


def test_every_factor_is_varied_for_calls_and_services(shop):
    steady = "".join(
        f"  - {{id: {run}_steady, check: byte_equality, run: {run}, vary: all}}\n" for run in ("many", "client")
    )
    shop.lane(SPEC.replace(", once: true", "") + steady)
    assert {case.status for case in shop.run("t:*_steady", jobs=2).values()} == {"pass"}
    shop.replace("src/logic.py", '"fine"', "__file__")
    assert shop.run("t:many_steady")["many_steady"].details["varies_with"] == ["path"]


def test_verify_wants_the_rows_and_a_lane_s_own_module_committed(shop):
    shop.git("mv", "src/logic.py", "lanes/t/logic.py")
    shop.lane(SPEC.partition("  - {id: served,")[0])
    shop.cli("pin", "t")
    shop.commit()
    shop.cli("verify", "--fresh")
    for file in ("lanes/t/rows.jsonl", "lanes/t/logic.py"):
        shop.git("rm", "-q", "--cached", file)
        shop.write(".git/info/exclude", file)
        shop.commit()
        assert f"which git ignores:\n  {file}\n" in shop.cli("verify", code=1).said


def test_the_users_of_one_service_share_a_shard(shop, tmp_path):
    files = [tmp_path / f"{index}.json" for index in (1, 2, 3)]
    shards = [
        shop.cli("run", "--json", "--shard", f"{file.stem}/3", "--report", f"json={file}").cases for file in files
    ]
    assert [shard for shard in shards if "served" in shard] == [shard for shard in shards if "served_too" in shard]
    assert list(shop.cli("merge", *files, "--json").statuses.values()) == ["pass"] * 4


def test_a_cluster_calls_serves_and_leaves_out_what_no_change_reaches(shop, cluster):
    shop.lane("paths: [client.py]\ncases: [{id: a, check: sha_pin, file: client.py}]", "other")
    base = shop.commit()
    shop.replace("src/logic.py", "2 *", "3 *")
    shop.commit()
    ran = shop.cli("run", "--scheduler", cluster.scheduler.address, "--changed", base, "--json", code=1)
    assert ran.statuses == {"called": "regression", "rows": "regression", "served": "pass", "served_too": "pass"}
    assert ran.report["left_out"] == ["other"]
