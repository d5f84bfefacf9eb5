"""Turns import-linter's contracts into gates that give the same verdicts."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from lanerunner.checks.common.gate_options import edge_fault
from lanerunner.imports.gate import Findings, Link
from lanerunner.imports.ignores import ModulePattern
from lanerunner.imports.model import Name
from lanerunner.imports.naming import stem_of
from lanerunner.workflows.init.gates.drafts import Code, Draft, edge_of
from lanerunner.workflows.init.gates.import_linter import LinterSettings, Section

_Gates = Iterator[tuple[str, dict[str, Any]]]  # what tells each from the contract's others, and its keys


class NotCarried(Exception):
    """Why no gate can stand for a contract."""


class Translator:
    def __init__(self, code: Code, settings: LinterSettings, folders: dict[str, str], roots: list[str] | None) -> None:
        """`folders` has the folder of each root package."""
        self._code = code
        self._folders = folders
        self.notes: list[str] = []
        self._modules: dict[str, str] = {}  # name -> its file, or its folder if it is a package
        for package, top in folders.items():
            for file in (file for file in code.files(top) if file.endswith(".py")):
                parts = [part for part in stem_of(file).removeprefix(top).split("/") if part]
                self._modules |= {
                    ".".join([package, *parts[:n]]): "/".join([top, *parts[:n]]) for n in range(len(parts) + 1)
                }
                if not file.endswith("/__init__.py"):
                    self._modules[".".join([package, *parts])] = file
        self.shared: dict[str, Any] = {"entry": code.globs(folders.values()), "parents": "ignore"}
        self.shared |= {"roots": roots} if roots else {}
        self.shared |= {"type_checking": "ignore"} if settings.top.flag("exclude_type_checking_imports") else {}

    def drafts(self, contract: Section) -> list[Draft]:
        kind, title = contract.text("type"), contract.text("name", contract.text("id", "unnamed"))
        translations = {
            "layers": self._layers,
            "independence": self._independence,
            "forbidden": self._forbidden,
            "protected": self._protected,
        }
        noted = len(self.notes)
        try:
            if kind not in translations:
                hint = "; `acyclic: true` refuses cycles between files" if kind == "acyclic_siblings" else ""
                raise NotCarried(f"no gate is of the type {kind or '(none given)'}{hint}")
            if not (gates := list(translations[kind](contract))):
                raise NotCarried("no import could break it")
        except NotCarried as why:
            self.notes[noted:] = [f'"{title}" is not carried over: {why}']
            return []
        given = contract.text("id")
        words = re.findall(r"[^\W_]+", (title if given.isdigit() or not given else given).lower())
        drafts = []
        for part, keys in gates:
            names = [*words[:6], *(re.findall(r"\w+", part) if len(gates) > 1 else ())]
            promise = f"{title} ({part})" if len(gates) > 1 else title
            drafts.append(
                self._with_ignores(Draft("_".join(names) or "contract", promise, self.shared | keys), contract)
            )
        self.notes[noted:] = [f'"{title}": {note}' for note in dict.fromkeys(self.notes[noted:])]
        return drafts

    def _layers(self, contract: Section) -> _Gates:
        if contract.flag("exhaustive"):
            self.notes.append("`exhaustive` is not carried over, so a new module may stay outside the layers")
        lines = contract.items("layers")
        for container in self._existing(contract.items("containers")) or [""]:
            ranked = [(layer, ":" in line) for line in lines if (layer := list(self._members(line, container)))]
            layers = [layer for layer, _ in ranked]
            if not any(mingle and len(layer) > 1 for layer, mingle in ranked):
                if sum(map(len, layers)) > 1:
                    yield container, {"layers": [layer[0] if len(layer) == 1 else layer for layer in layers]}
                continue
            # Siblings that may import each other are no layer of ours, so each layer gets a gate against those above.
            for index, (layer, mingle) in enumerate(ranked):
                if index:
                    yield (
                        layer[0],
                        {"entry": self._entry(layer), "forbid": [each for up in layers[:index] for each in up]},
                    )
                if len(layer) > 1 and not mingle:
                    yield f"{layer[0]} and its siblings", {"independent": layer}

    def _members(self, line: str, container: str) -> Iterator[str]:
        for written in map(str.strip, re.split("[|:]", line)):
            module = ".".join(filter(None, [container, written.strip("() ")]))
            if module in self._modules:
                yield module
            elif written.startswith("("):
                self.notes.append(
                    f"the optional layer {written} is left out where it doesn't exist; add it once it does"
                )
            else:
                raise NotCarried(f"its layer {module} is no module of the root packages")

    def _independence(self, contract: Section) -> _Gates:
        if len(modules := self._existing(contract.items("modules"))) > 1:
            yield "", {"independent": modules}

    def _forbidden(self, contract: Section) -> _Gates:
        whole = contract.flag("as_packages", True)
        forbidden = self._prefixes(contract.items("forbidden_modules"), whole)
        # import-linter passes over each pair of which one holds the other.
        groups: dict[tuple[str, ...], list[str]] = {}
        for source in self._existing(contract.items("source_modules")):
            apart = (each for each in forbidden if each != source and not (whole and _overlap(each, source)))
            groups.setdefault(tuple(apart), []).append(source)
        direct = {"transitive": False} if contract.flag("allow_indirect_imports") else {}
        for prefixes, sources in groups.items():
            if prefixes:
                yield sources[0], {"entry": self._entry(sources, whole), "forbid": list(prefixes), **direct}

    def _protected(self, contract: Section) -> _Gates:
        whole = contract.flag("as_packages", True)
        allowed = self._existing(contract.items("allowed_importers"))
        for module in self._prefixes(contract.items("protected_modules"), whole):
            excused = allowed + [module] * (module in self._modules)
            excepted = [glob for glob in self._entry(excused, whole) if not glob.startswith("!")]
            yield module, {"forbid": [module], **({"except": excepted} if excepted else {}), "transitive": False}

    def _prefixes(self, expressions: list[str], whole: bool) -> list[str]:
        modules = self._expanded(expressions)
        for module in () if whole else modules:
            if any(name.startswith(f"{module}.") and name not in modules for name in self._modules):
                raise NotCarried(f"with `as_packages` off it names {module} alone, but a prefix covers all below it")
        return modules

    def _expanded(self, expressions: list[str]) -> list[str]:
        modules = []
        for expression in expressions:
            if "*" in expression:
                self.notes.append(f"{expression} is written out as the modules that it matches today")
            pattern = ModulePattern(expression)
            modules += (
                sorted(name for name in self._modules if pattern.matches([Name(name)]))
                if "*" in expression
                else [expression]
            )
        if expressions and not modules:
            raise NotCarried(f"no module matches {', '.join(expressions)}")
        return list(dict.fromkeys(modules))

    def _existing(self, expressions: list[str]) -> list[str]:
        modules = self._expanded(expressions)
        if missing := [module for module in modules if module not in self._modules]:
            raise NotCarried(f"{missing[0]} is no module of the root packages")
        return modules

    def _entry(self, modules: Iterable[str], whole: bool = True) -> list[str]:
        paths = [self._modules[module] for module in modules]
        if not whole:
            paths = list(
                filter(os.path.isfile, (f"{path}/__init__.py" if os.path.isdir(path) else path for path in paths))
            )
            if not paths:
                raise NotCarried("with `as_packages` off it names no file")
        return self._code.globs(paths)

    def _with_ignores(self, draft: Draft, contract: Section) -> Draft:
        """The contract's own, and then each import that breaks the rule and that import-linter doesn't see."""
        edges = []
        lenient = contract.text("unmatched_ignore_imports_alerting", "error") != "error"
        for written in contract.items("ignore_imports"):
            if fault := edge_fault(written):
                self.notes.append(f"an entry of `ignore_imports` is not carried over: {fault}")
                continue
            edge = " -> ".join(side.strip() for side in written.split("->"))
            # To import-linter, an outside package is one module with all that is in it.
            is_outside = "*" not in (imported := edge.rpartition(" ")[2]) and imported not in self._modules
            edges.append([edge, f"{edge}.**"] if is_outside else [edge])
        findings = self._code.check(draft.keys | {"ignore_imports": [each for forms in edges for each in forms]})
        kept = []
        for forms in edges:
            matching = [edge for edge in forms if edge not in findings.graph.unmatched_ignores]
            kept += matching or ([] if lenient else forms[:1])
            if lenient and not matching:
                self.notes.append(f"{forms[0]} matches no import, and is not carried over")
        comments = []
        while unseen := [edge for edge in dict.fromkeys(self._unseen(findings)) if edge not in kept]:
            kept += unseen
            comments += [f"import-linter doesn't see {edge}, which breaks this rule" for edge in unseen]
            findings = self._code.check(draft.keys | {"ignore_imports": kept})
        self.notes += [f"{comment}; it is in `ignore_imports`" for comment in comments]
        keys = draft.keys | ({"ignore_imports": list(dict.fromkeys(kept))} if kept else {})
        return draft._replace(keys=keys, comments=tuple(comments))

    def _unseen(self, findings: Findings) -> Iterator[str]:
        for violation in findings.violations:
            if link := next((link for link in violation.chain if not self._is_seen(link)), None):
                yield edge_of(link, findings, self._code)

    def _is_seen(self, link: Link) -> bool:
        """import-linter reads statements, in the root packages, and takes a star for its package alone."""
        top = next(
            (top for top in self._folders.values() if f"{link.file}/".startswith((f"{top}/", f"{top}.py"))), None
        )
        if not top:
            return False
        folder = os.path.dirname(link.file)
        while folder.startswith(f"{top}/"):
            outer = os.path.dirname(folder)
            if not os.path.isfile(f"{folder}/__init__.py") and os.path.isfile(f"{outer}/__init__.py"):
                return False
            folder = outer
        return any(
            written.line == link.line and not written.by_call and ("*" in written.names) == link.imported.endswith("*")
            for written in self._code.scan(link.file).imports
        )


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")
