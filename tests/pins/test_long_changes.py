"""A change with many parts, such as a baseline, is shown whole and a part to a line."""


def test_each_edge_of_a_baseline_has_its_line(project):
    project.write("app/main.py", "")
    project.lane("cases: {id: a, check: import_gate, entry: app/*.py, forbid: requests, baseline: true}")
    project.cli("pin", "t", "--reason", "none yet")
    before = project.commit()
    for number in range(20):
        project.write(f"app/m{number}.py", "import requests")
    pinned = project.cli("pin", "t", "--reason", "known").out
    project.commit()
    for said in (pinned, project.cli("diff", "--since", before).out):
        assert "20 changes" in said
        assert sum(line.count("baseline gains") == 1 for line in said.splitlines()) == 20
