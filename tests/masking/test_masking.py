"""Secrets and needles stay out of reports, results/ and .lanerunner/, in whatever shape a program prints them."""

import base64
import html
import itertools
import json
import random
import shlex
import textwrap
from urllib.parse import quote, quote_plus

import pytest

from lanerunner.masking import needles
from lanerunner.masking.mask import LineStream, Mask
from lanerunner.masking.needles import Finder, Needle

TOKEN = "zq+Xk/29 fj&38=dk"
PEM = "-----BEGIN KEY-----\nQZXJvkwp11\nJXQZwpvk22\n-----END KEY-----\n"
ACCOUNT = json.dumps({"type": "robot", "private_key": PEM, "inner": json.dumps({"pin": "zqvk-4711"})})


def encoded(text, **options):
    return base64.b64encode(text.encode(), **options).decode()


def files_of(project):
    files = (file for folder in ("results", ".lanerunner") for file in (project / folder).rglob("*"))
    return "\n".join(file.read_text(errors="replace") for file in files if file.is_file())


@pytest.mark.parametrize(
    ("secret", "printed", "piece"),
    [
        (PEM, "INFO QZXJvkwp11 loaded", "QZXJ"),
        (ACCOUNT, "pin is zqvk-4711", "zqvk"),
        (ACCOUNT, "line JXQZwpvk22", "JXQZ"),
        (TOKEN, f"https://x.invalid/?k={quote(TOKEN, safe='')}", "zq%2B"),
        (TOKEN, f"k={quote_plus(TOKEN).lower()}", "zq%2b"),
        (TOKEN, f"<p>{TOKEN.replace(chr(38), '&amp;')}</p>", "zq+Xk"),
        (TOKEN, encoded(TOKEN), encoded(TOKEN)[:6]),
        (TOKEN, encoded(f"{TOKEN}\n"), encoded(TOKEN)[:6]),
        (TOKEN, "Basic " + encoded(f"ann:{TOKEN}"), encoded(f"ann:{TOKEN}")[8:16]),
        (TOKEN, "Basic " + encoded(f"anna:{TOKEN}"), encoded(f"anna:{TOKEN}")[8:16]),
        (TOKEN, textwrap.fill(encoded(TOKEN), 8), encoded(TOKEN)[8:16]),
        ("sk-zqvk-48213377-xw", "key sk-zqvk-\x1b[1;36m48213377\x1b[0m-xw", "zqvk"),
        ("sk-zqvk-48213377-xw", json.dumps("key sk-zqvk-\x1b[1;36m48213377\x1b[0m-xw"), "zqvk"),
        ("sk-zqvk-48213377-xw", "INFO key sk-zqvk-48\n     213377-xw", "zqvk"),
        ("postgres://app:zqvk%2B4711@db/shop", "password zqvk+4711 refused", "zqvk"),
        ("A=1\nDB_PASS=zqvk-4711", '{"DB_PASS": "zqvk-4711"}', "zqvk"),
        ("Server=db;Password=zqvk-4711;", "got zqvk-4711", "zqvk"),
        ("zqvk'47ä11", repr("zqvk'47ä11".encode()), "zqvk"),
        ("zqvk'4711", shlex.quote("zqvk'4711"), "zqvk"),
        ("zqvk'4711", "<a>zqvk&apos;4711</a>", "zqvk"),
        (TOKEN, TOKEN.encode().hex().upper(), TOKEN.encode().hex().upper()[:8]),
        (TOKEN, TOKEN.encode().hex(" "), TOKEN.encode().hex(" ")[:11]),
        ("???>>>???>>>", encoded("???>>>???>>>", altchars=b"-_"), "Pz8_"),
    ],
)
def test_a_reshaped_secret_is_neither_shown_nor_kept(project, monkeypatch, secret, printed, piece):
    monkeypatch.setenv("TOKEN", secret)
    project.write("t.txt", printed.encode())
    project.lane("""
        secrets: TOKEN
        cases:
          - {id: a, check: text, run: {command: 'cp t.txt $LANE_OUT; echo ok > $LANE_OUT/ok; cat t.txt'}, equals: x}
    """)
    result = project.run()["a"]
    assert "***" in result.divergence
    assert piece not in result.divergence + files_of(project)
    assert project.read(result.kept["lane_out"] + "/ok") == "ok\n"


def test_masking_leaves_the_lines_around_a_secret_apart():
    secret = "QZXJvkwp11QZXJvkwp11\nJXQZwpvk22JXQZwpvk22"
    assert Mask(secrets=[secret]).apply("1 " + secret.replace("\n", "\n2 ") + "\n3") == "1 ***\n2 ***\n3"


def test_short_parts_of_a_secret_and_its_field_names_stay_readable():
    assert Mask(secrets=[ACCOUNT]).apply("$.private_key of a robot") == "$.private_key of a robot"


def test_pin_stores_no_secret_that_a_view_has_reshaped(project):
    project.lane("""
        secrets: ACCOUNT
        cases: {id: a, check: sha_pin, format: json, select: $.inner, run: {command: 'printenv ACCOUNT'}}
    """)
    project.cli("pin", "t", env={"ACCOUNT": ACCOUNT})
    assert "zqvk" not in files_of(project)


def test_details_are_masked_but_keep_their_digests(project):
    project.write("a.py", "import acme_codename\n")
    project.write("p.txt", "hello")
    project.lane("""
        cases:
          - {id: n, check: disjoint, file: p.txt, needles: [acme_codename, 2cf24dba]}
          - {id: gate, check: import_gate, entry: a.py, allow: []}
          - {id: pinned, check: sha_pin, file: p.txt, sha256: DIGEST}
    """.replace("DIGEST", "f" * 64))  # fmt: skip
    cases = project.run()
    assert cases["gate"].details["violations"][0]["chain"][0]["imported"] == "***"
    assert cases["pinned"].details["sha256"].startswith("2cf24dba")


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("{file: broken.json}", ()),
        ("{file: missing.json}", ()),
        ("{run: {command: 'cat s; exit 3'}}", ()),
        ("{run: {command: cat s}}", ("t:wrong", "t:crash")),
    ],
)
def test_a_lane_whose_needles_cannot_be_had_quotes_and_keeps_no_output(project, source, names):
    project.write("s", "zqvk-4711")
    project.write("broken.json", '["zqvk-4711"')
    project.lane(f"""
        cases:
          - {{id: n, check: disjoint, file: s, needles: {source}}}
          - {{id: wrong, check: text, run: {{command: 'cp s $LANE_OUT; cat s'}}, equals: x}}
          - {{id: crash, check: text, run: {{command: 'cat s >&2; exit 4'}}, equals: x}}
    """)
    cases = project.run(*names)
    assert "zqvk" not in repr(cases) + files_of(project)
    assert cases["wrong"].divergence.startswith("the text check failed; no output is shown, because the needles of t:n")
    assert cases["crash"].divergence.startswith("a run crashed; no output is shown")


def test_nor_does_it_quote_a_row_that_failed(project):
    project.write("rows.jsonl", '{"question": "zqvk-4711"}')
    project.lane("""
        cases:
          - {id: n, check: disjoint, file: rows.jsonl, needles: {file: absent.json}}
          - {id: crash, check: text, run: {command: exit 3, each: rows.jsonl}, equals: x}
    """)
    cases = project.run()
    assert cases["crash"].cause == "crash"
    assert "zqvk" not in repr(cases)


@pytest.mark.parametrize("seed", range(40))
def test_sampled_windows_and_heads_find_what_a_naive_search_does(monkeypatch, seed):
    monkeypatch.setattr(needles, "_MAX_STORED_WINDOWS", 5)
    monkeypatch.setattr(needles, "_FEW", 0)
    chance = random.Random(seed)
    text, window = "".join(chance.choices("ab\udc80\udc81", k=120)), chance.choice([None, 3, 8, 13, 30])
    texts = [text[(at := chance.randrange(110)) : at + chance.randint(1, 45)] + "a" for _ in range(8)]
    sizes = {one: min(window or 99, len(one)) for one in texts}
    pieces = {one[at : at + size] for one, size in sizes.items() for at in range(len(one) - size + 1)}
    hits = list(Finder(Needle(one, window) for one in texts).find(text))
    naive = {(at, at + len(piece)) for piece in pieces for at in range(120) if text.startswith(piece, at)}
    assert {(start, end) for _, start, end in hits} == naive
    assert all(text[start:end] in texts[number] for number, start, end in hits)


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_a_stream_is_masked_across_chunks_and_lines(size):
    stream = LineStream(Mask([Needle("the zq is vk")], ["QZXJé-0123456789-wpvk"]))
    data = "one QZXJé-0123456789-wpvk\r\nso the zq\n  is vk.\nkey QZXJ\né-0123456789-wpvk\nlast".encode()
    chunks = [*(data[at : at + size] for at in range(0, len(data), size)), b""]
    assert [line for chunk in chunks for line in stream.feed(chunk)] == ["one ***", "so ***.", "key ***", "last"]


def test_a_stream_gives_a_harmless_line_at_once_and_bounds_an_endless_one():
    stream = LineStream(Mask(secrets=["QZXJ-0123456789"]))
    assert stream.feed(b"ready.\nwait") == ["ready."]
    shown = "".join(line for _ in range(40) for line in stream.feed(b"QZXJ-0123456789 " * 500))
    assert shown.startswith("wait***")
    assert not set(shown) & set("QZXJ0123456789")


@pytest.mark.parametrize(
    ("entry", "advice"), [("${env:KEY}", "write KEY"), ("$KEY", "write KEY"), ("KEY=zqvk", "not its value")]
)
def test_an_entry_of_secrets_that_names_no_variable_is_a_spec_error(project, entry, advice):
    project.lane(f"secrets: ['{entry}']\ncases: {{id: a, check: text, file: f, equals: x}}")
    said = project.cli("lint", code=2).err
    assert (said.startswith("lanes/t/cases.yaml:1:"), advice in said, "zqvk" in said) == (True, True, False)


def test_a_group_is_masked_in_the_score_that_is_shown_while_cases_run(project):
    project.write("r.jsonl", '{"g": "zqvk-4711", "a": 1}\n{"g": "other", "a": 2}\n')
    project.lane("""
        secrets: KEY
        cases:
          - id: a
            check: rows
            file: r.jsonl
            key: $.a
            group_by: $.g
            stages: [{name: right, expect: [{path: $.a, equals: 2}]}]
            counts: {right: {min_pass_rate: 0.5}}
    """)
    ran = project.cli("run", "--json", env={"KEY": "zqvk-4711"}, code=1)
    assert ("zqvk" in ran.said, "***" in ran.err.splitlines()[0]) == (False, True), ran.said
    assert len(ran.cases["a"]["details"]["groups"]) == 2


def test_a_kept_folder_gives_no_secret_away_in_a_name_a_link_or_an_archive(project, monkeypatch):
    monkeypatch.setenv("KEY", "zqvk-4711")
    project.write("make.sh", "cd $LANE_OUT; mkdir $KEY; touch $KEY/a ok; ln -s $KEY link; echo $KEY | gzip > a.gz")
    project.lane("secrets: KEY\ncases: {id: a, check: text, run: {command: sh make.sh}, equals: x}")
    assert [path.name for path in (project / project.run()["a"].kept["lane_out"]).iterdir()] == ["ok"]


@pytest.mark.parametrize("entry", ["sk-live-zqvk4711", "secrets.TOKEN", "tokens.txt"])
def test_a_value_or_a_file_is_no_name_of_a_secret(project, entry):
    project.lane(f"secrets: [INPUT_API-KEY, {entry}]\ncases: {{id: a, check: sha_pin, file: f}}")
    said = project.cli("lint", code=2).said
    assert (said.count("no variable's name"), entry in said) == (1, False)


def test_verbose_masks_needles_that_a_run_has_written_anew(project):
    project.write("token", "of-yesterday")
    project.lane("""
        runs: {login: {command: echo logging in}, renew: {needs: login, command: echo zqvk-4711 > token}}
        cases: {id: a, check: disjoint, run: {needs: renew, command: cat token}, needles: {file: token, format: text}}
    """)
    said = project.cli("run", "-v", code=1).said
    assert "t:a | ***" in said and "zqvk" not in said


def test_a_score_does_not_name_a_file_by_its_secret(project):
    subject = "run: {command: 'echo 1 > $LANE_OUT/$TOKEN.json'}, files: $LANE_OUT/*"
    project.lane(f"secrets: TOKEN\ncases: {{id: a, check: assert, {subject}, expect: {{path: $, ratchet: up}}}}")
    assert "zqvk" not in project.cli("run", "--json", env={"TOKEN": "zqvk-4711"}, code=1).said
    refusal = project.cli("pin", "t", env={"TOKEN": "zqvk-4711"}, code=1).said
    assert "$LANE_OUT/***.json" in refusal and "zqvk" not in refusal and not (project / "results/t.json").exists()


def test_a_secret_that_only_the_execution_knows_is_masked(project):
    project.lane("""
        secrets: [TOKEN]
        cases: {id: a, check: text, equals: x, run: {command: echo $TOKEN, env: {TOKEN: hunter-$LANE_OUT}}}
    """)
    case = project.run()["a"]
    assert (case.status, "hunter" in case.divergence) == ("regression", False)


NEEDLE = "Zq+vk <4711> it's é/ok?"


@pytest.mark.parametrize(
    ("printed", "encoding"),
    [
        (quote(NEEDLE), "URL encoding"),
        (quote_plus(NEEDLE), "form encoding"),
        (html.escape(NEEDLE), "HTML"),
        (shlex.quote(NEEDLE), "quotes"),
        (repr(NEEDLE.encode()), "quotes"),
        (encoded(NEEDLE), "base64"),
        (encoded(f"ann:{NEEDLE.upper()}"), "base64"),
        (encoded(f"anna:{NEEDLE}!", altchars=b"-_"), "base64"),
        (json.dumps({"body": textwrap.fill(encoded("x" * 14 + NEEDLE), 32)}), "base64"),
        (NEEDLE.encode().hex(), "hex"),
        ("a" + NEEDLE.encode().hex(":").upper(), "hex"),
    ],
)
def test_an_encoded_needle_is_found_masked_and_not_kept(project, printed, encoding):
    project.write("needles.json", json.dumps([NEEDLE]))
    project.write("log", f"sent {printed} today")
    project.lane("""
        cases:
          - {id: n, check: disjoint, file: log, needles: {file: needles.json}}
          - {id: a, check: text, run: {command: cat log}, equals: x}
    """)
    cases = project.run()
    assert cases["n"].divergence == f"log, in {encoding}, holds the needle from needles.json $[0]"
    assert ("***" in cases["a"].divergence, cases["a"].kept) == (True, {})


def test_a_short_needle_is_not_found_in_base64_by_chance():
    noise = base64.b64encode(random.Random(1).randbytes(300_000)).decode()
    needles = ["".join(letters) for letters in itertools.product("abcdefgh", repeat=4)]
    assert [hit for hit, encoding in Finder(map(Needle, needles)).search(noise) if encoding == "base64"] == []
