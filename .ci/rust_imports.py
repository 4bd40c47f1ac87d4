"""Which file of a Rust crate imports which, with re-exports followed to the definition."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Name = tuple[str, ...]

NOT_CODE = re.compile(
    r'//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|\'(?:\\.[^\']*|[^\'\\])\'', re.DOTALL
)
TESTS = re.compile(r"^#\[cfg\((?:all\()?test\b.*\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
USE = re.compile(r"\b(pub(?:\([^)]*\))?\s+)?use\s+([^;]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


@dataclass
class Module:
    """One file."""

    path: Path
    # What each name that a `use` brings in stands for.
    names: dict[str, Name] = field(default_factory=dict)
    # The paths that its own code uses. To re-export an item is not to use it.
    used: list[Name] = field(default_factory=list)


def leaves(tree: str) -> Iterator[tuple[Name, str]]:
    """Each path in the tree of a `use`, with the name that it is given."""
    stack: list[Name] = [()]
    path: Name = ()
    alias = ""
    for token in [*re.findall(r"\bas\s+\w+|\w+|[{},*]", tree), ","]:
        if token == "{":
            stack.append(stack[-1] + path)
        elif token in ",}":
            if path:
                whole = stack[-1] + (() if path == ("self",) else path)
                yield whole, alias or whole[-1]
            if token == "}":
                stack.pop()
        elif token.startswith("as") and len(token.split()) == 2:
            alias = token.split()[1]
            continue
        else:
            path += (token,)
            continue
        path, alias = (), ""


def read(path: Path) -> Module:
    """Reads a file, less its comments, strings and tests."""
    code = TESTS.sub("", NOT_CODE.sub("", path.read_text()))
    rest = USE.sub("", code)
    module = Module(path, used=[tuple(found.split("::")) for found in PATH.findall(rest)])
    words = set(re.findall(r"\w+", re.sub(r"\bmod \w+;", "", rest)))
    for visibility, tree in USE.findall(code):
        for target, name in leaves(tree):
            module.names[name] = target
            if not visibility or name in words:
                module.used.append(target)
    return module


def imports(source: Path) -> dict[Path, set[Path]]:
    """The files that each file under a crate's `src` imports."""
    modules: dict[Name, Module] = {}
    for path in sorted(source.rglob("*.rs")):
        parts = path.relative_to(source).with_suffix("").parts
        if "tests" not in parts:
            modules[parts[:-1] if parts[-1] in {"mod", "lib", "main"} else parts] = read(path)

    def resolve(at: Name, path: Name) -> Name | None:
        """The module that defines `path`, as it is written in `at`. None for another crate's."""
        followed: set[Name] = set()
        is_start = True
        while path:
            first, path = path[0], path[1:]
            if first in {"crate", "super", "self"}:
                at = {"crate": (), "super": at[:-1], "self": at}[first]
            elif (*at, first) in modules:
                at = (*at, first)
            elif first in modules[at].names and (*at, first) not in followed:
                followed.add((*at, first))
                path, is_start = modules[at].names[first] + path, True
                continue
            else:
                return None if is_start else at
            is_start = False
        return at

    found = {}
    for name, module in modules.items():
        targets = {resolve(name, path) for path in module.used} - {name}
        found[module.path] = {modules[target].path for target in targets if target is not None}
    return found
