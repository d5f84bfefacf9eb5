"""Compares lanerunner's import graph of Django with grimp's, edge by edge.

    pip install grimp django
    python benchmarks/import_edges.py

An edge is (importing module, line, imported module), with an outside package cut to its top-level name, as grimp
does. Exits 1 if an edge of grimp's is missing, or if an extra one has no explanation.
"""

import ast
import sys
from collections import Counter
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import grimp

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from lanerunner.gates.graph import Walker
from lanerunner.gates.imports import COMPUTED

Edge = tuple[str, int, str]
PACKAGE = "django"


def grimp_edges() -> tuple[set[Edge], set[str]]:
    graph = grimp.build_graph(PACKAGE, include_external_packages=True, cache_dir=None)
    edges = {
        (importer, detail["line_number"], imported)
        for importer in graph.modules
        for imported in graph.find_modules_directly_imported_by(importer)
        for detail in graph.get_import_details(importer=importer, imported=imported)
    }
    return edges, set(graph.modules)


def module_name(file: Path, site: Path) -> str:
    return ".".join(file.relative_to(site).with_suffix("").parts).removesuffix(".__init__")


def our_edges(files: list[Path], site: Path) -> tuple[set[Edge], int]:
    """The edges, and the number of imports whose name is computed."""
    graph = Walker(str(site), (str(site),), tuple(map(str, files)), {}).walk(transitive=False)
    edges, computed = set(), 0
    for file, imports in graph.imports.items():
        for line, target in imports:
            if target is COMPUTED:
                computed += 1
                continue
            imported = target.label.partition(".")[0]
            if imported == PACKAGE:
                imported = module_name(Path(target.file), site) if target.file else target.label
            edges.add((module_name(Path(file), site), line, imported))
    return edges, computed


def explain(edge: Edge, file: Path, known_to_grimp: set[str]) -> str | None:
    """Why grimp lacks the edge. `ast` is the witness that the line has what the explanation says."""
    importer, line, imported = edge
    nodes = [node for node in ast.walk(ast.parse(file.read_bytes())) if getattr(node, "lineno", None) == line]
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    if any(call.endswith(("import_module", "__import__")) for call in calls):
        return "a call of import_module or __import__ with a literal name"
    starred = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"]
    if imported.rpartition(".")[0] in starred:
        return "a submodule that `from package import *` may load through __all__"
    if importer not in known_to_grimp and any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes):
        return "a statement in a file that grimp doesn't read"
    return None


def main() -> int:
    package = Path(find_spec(PACKAGE).origin).parent
    files = {module_name(file, package.parent): file for file in package.rglob("*.py")}
    theirs, known_to_grimp = grimp_edges()
    ours, computed = our_edges(list(files.values()), package.parent)
    missing = sorted(theirs - ours)
    extra = {edge: explain(edge, files[edge[0]], known_to_grimp) for edge in sorted(ours - theirs)}

    print(f"Django {version('django')}, {len(files)} files; grimp {version('grimp')}")
    print(f"grimp: {len(theirs)} edges; lanerunner: {len(ours)} edges and {computed} computed names")
    print(f"missing: {len(missing)}")
    for importer, line, imported in missing:
        print(f"  {importer}:{line} -> {imported}")
    print(f"extra: {len(extra)}")
    for reason, count in Counter(extra.values()).items():
        print(f"  {count} x {reason or 'UNEXPLAINED'}")
        for importer, line, imported in (edge for edge in extra if extra[edge] == reason):
            print(f"    {importer}:{line} -> {imported}")
    return 1 if missing or None in extra.values() else 0


if __name__ == "__main__":
    sys.exit(main())
