"""Find notebooks, and read what each takes, imports and makes without running it."""

import ast
import json
import os
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hybridlab.errors import InputError, check_choice
from hybridlab.files import bundled, checkout

PAPERS = ("buckling", "damper")
GROUPS = (*PAPERS, "studies")
_PATH = re.compile(r"[/\\]|\.[A-Za-z]\w*$|^\.\.?$")  # it has a folder or a suffix


@dataclass(frozen=True)
class Notebook:
    name: str  # such as "buckling/campaign"
    path: Path
    defaults: dict[str, Any]
    meanings: dict[str, str]  # the comment beside each parameter
    outputs: tuple[str, ...]  # such as "buckling/fig06"
    needs: tuple[str, ...]  # sources of external files, from cell tags such as "needs-brfd"
    code: str
    own: bool = False  # a user's copy, whose results are not the reference

    @property
    def paper(self) -> str:
        return self.name.partition("/")[0]

    @property
    def has_editions(self) -> bool:
        """Whether it runs with either the bundled earthquakes or the paper's own."""
        return self.defaults.get("records") in ("bundled", "paper")

    @property
    def workplace(self) -> Path:
        """A user's notebook works in its own folder, as in Jupyter, and ours in the caller's."""
        return self.path.parent if self.own else Path.cwd()

    @property
    def module_folders(self) -> list[Path]:
        """Its own folder; and for a copy, which may have left its modules behind, ours too."""
        ours = [bundled("notebooks", group) for group in GROUPS] if self.own else []
        return [self.path.parent, *ours]

    def modules(self) -> dict[str, Path]:
        return imported_files(self.code, self.module_folders)

    def changes(self, texts: Mapping[str, str]) -> dict[str, Any]:
        """The values of those typed parameters that it has, unless they are its defaults."""
        own = (key for key in texts if key in self.defaults)
        values = {key: parse(key, texts[key], self.defaults[key]) for key in own}
        return {key: value for key, value in values.items() if value != self.defaults[key]}

    def edition(self, records: str, changed: Container[str]) -> dict[str, str]:
        """The parameter that gives it the paper's own records, if they are asked for and apply."""
        if records == "bundled" or not self.has_editions:
            return {}
        if "records" in changed:
            raise InputError("give --records or -p records=, not both")
        return {"records": records}

    def anchored(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """The caller's parameters, with each relative path made to mean the same where it works."""
        if self.workplace == Path.cwd():
            return parameters

        def anchor(value: Any, default: Any) -> Any:
            if isinstance(value, dict):
                return {key: anchor(item, default) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(anchor(item, default) for item in value)
            moves = isinstance(value, str) and _is_relative(path_in(value), default, self.workplace)
            return os.path.join(Path.cwd(), value) if moves else value

        return {name: anchor(value, self.defaults[name]) for name, value in parameters.items()}


def imported_files(code: str, folders: Sequence[Path]) -> dict[str, Path]:
    """The Python files in these folders that `code` imports, directly or not, by name."""
    found: dict[str, Path] = {}
    waiting = _imported(code)
    while waiting:
        name = waiting.pop()
        for folder in folders:
            # A folder that is no package, such as a clone named hybridlab, is not searched deep.
            deep = "**/" if (folder / name / "__init__.py").is_file() else ""
            paths = [*folder.glob(f"{name}.py"), *folder.glob(f"{name}/{deep}*.py")]
            for path in paths:
                if (file := path.relative_to(folder).as_posix()) not in found:
                    found[file] = path
                    waiting += _imported(path.read_text("utf-8", errors="replace"))
            if paths:
                break
    return dict(sorted(found.items()))


def _imported(source: str) -> list[str]:
    """Read as text, since a cell with a magic is not Python."""
    lines = re.findall(r"(?m)(?:^|;)\s*(?:from +(\w+)|import +([\w., ]+))", source)
    return [name for line in lines for name in re.findall(r"(?:^|,) *(\w+)", "".join(line))]


def texts(value: Any) -> Iterator[str]:
    """Each text within a parameter's value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def path_in(text: str) -> str:
    """The text, less any options that follow a record's path: `"quake.txt, units=g"`."""
    return text if os.path.exists(text) else re.split(r"\s*,\s*\w+\s*=", text)[0]


def _is_relative(text: str, default: Any, elsewhere: Path) -> bool:
    """Whether the text is a relative path.

    One sign is too few: the choice `paper` may happen to name a folder, and `v1.a` be a label.
    """
    if not text or os.path.isabs(os.path.expanduser(text)):
        return False
    signs = (
        os.path.exists(text) or os.path.exists(elsewhere / text),
        bool(_PATH.search(text)) and os.path.isdir(os.path.dirname(text) or "."),
        not default or any(_PATH.search(path_in(each)) for each in texts(default)),
    )
    return os.path.isfile(text) or sum(signs) >= 2


def code_cells(path: Path) -> list[dict[str, Any]]:
    """As JSON: nbformat takes a second to import."""
    try:
        return [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a readable notebook") from None


def tags(cell: dict[str, Any]) -> Sequence[str]:
    return cell.get("metadata", {}).get("tags", ())


def read_notebook(path: Path) -> Notebook:
    """Read the parameters cell with `ast`: Papermill's own inspection drops some lines."""
    cells = code_cells(path)
    tagged = ["".join(cell["source"]) for cell in cells if "parameters" in tags(cell)]
    if len(tagged) != 1:
        raise InputError(f"{path} needs one cell tagged 'parameters', and has {len(tagged)}")
    defaults, meanings, lines = {}, {}, tagged[0].splitlines()
    try:
        for statement in ast.parse(tagged[0]).body:
            match statement:
                case ast.Assign([ast.Name(key)], value) | ast.AnnAssign(
                    ast.Name(key), _, ast.expr() as value
                ):
                    defaults[key] = ast.literal_eval(value)
                    meanings[key] = lines[(statement.end_lineno or 1) - 1].partition("  # ")[2]
                case _:
                    raise ValueError
    except (ValueError, SyntaxError, TypeError):
        # A value derived there would keep its default when another parameter changes.
        raise InputError(f"the parameters cell of {path} may hold only `name = literal`") from None
    source = "\n".join("".join(cell["source"]) for cell in cells)
    code = re.sub(r"(?m)^\s*#.*", "", source)
    if not (report := re.search(rf"Report\(\s*[\"']({'|'.join(GROUPS)})/([\w-]+)[\"']", code)):
        raise InputError(f'{path} makes no report: it needs a line like Report("studies/mine")')
    made = re.findall(r"report\.(?:figure|table)\(\s*[\"'](\w+)[\"']\s*,", code)
    outputs = tuple(f"{report[1]}/{output}" for output in dict.fromkeys(made))
    name = f"{report[1]}/{report[2]}"
    return Notebook(name, path, defaults, meanings, outputs, needed_sources(path), source)


def needed_sources(path: Path) -> tuple[str, ...]:
    """The manifest's folders that any notebook, a lesson too, names in tags like `needs-brfd`."""
    cells = json.loads(path.read_bytes())["cells"]
    found = {tag for cell in cells for tag in tags(cell) if tag.startswith("needs-")}
    return tuple(sorted(tag.removeprefix("needs-") for tag in found))


def to_rebuild(*parts: str) -> Path:
    """The path under `data` that a `rebuild_*.py` replaces. Ask for it before the long work."""
    if not checkout():
        raise SystemExit(
            f"This would replace {bundled('data', *parts)}, a part of the installed package. "
            "Run it in a clone of hybridlab's repository, installed with `pip install -e .`"
        )
    return bundled("data", *parts)


def find_notebooks(folder: Path | None = None) -> list[Notebook]:
    """Every notebook that makes figures, in the order of their first figures."""
    folder = folder or bundled("notebooks")
    found = [read_notebook(path) for group in GROUPS for path in (folder / group).glob("*.ipynb")]
    return sorted(found, key=lambda notebook: (notebook.paper, sorted(notebook.outputs)))


def short_name(name: str) -> str:
    """`buckling/fig06` for `figures/buckling/fig06.png`."""
    outer = r"^(.*/)?(notebooks|figures)/|\.(ipynb|png|pdf|csv|nc)$|/$"
    return re.sub(outer, "", Path(name).as_posix())


def select(notebooks: Sequence[Notebook], names: Sequence[str]) -> list[Notebook]:
    """The notebooks behind these papers, figures, tables or notebooks; both papers by default.

    The path of a user's own notebook selects it, in place of any that it is a copy of.
    """
    aliases = {n.name: {n.paper, n.name, n.path.stem, *n.outputs} for n in notebooks}
    known = sorted(set(GROUPS).union(*aliases.values()))
    wanted = set()
    own: dict[str, Notebook] = {}
    for name in names or PAPERS:
        path = Path(name).resolve()
        if path.suffix == ".ipynb" and path.is_file() and all(n.path != path for n in notebooks):
            notebook = replace(read_notebook(path), own=True)
            if own.setdefault(notebook.name, notebook).path != path:
                raise InputError(f"two notebooks report as {notebook.name}: run them one at a time")
            continue
        if path.suffix == ".ipynb" and "/notebooks/" in Path(name).as_posix() and not path.exists():
            raise InputError(f"there is no notebook {name}")
        wanted.add(check_choice("paper, figure or notebook", short_name(name), known))
    chosen = list(({n.name: n for n in notebooks if aliases[n.name] & wanted} | own).values())
    for output in sorted(
        {output for notebook in [*notebooks, *chosen] for output in notebook.outputs}
    ):
        makers = [notebook.path.name for notebook in chosen if output in notebook.outputs]
        if len(makers) > 1:
            raise InputError(f"{' and '.join(makers)} both make {output}: run them one at a time")
        if output in wanted and not makers:
            raise InputError(f"your copy of the notebook does not make {output}")
    return chosen


def assign(notebooks: Sequence[Notebook], settings: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Turn `NAME=VALUE` settings into the changed parameters of each notebook, by its name."""
    texts = by_name(notebooks, settings)
    return {notebook.name: notebook.changes(texts) for notebook in notebooks}


def by_name(notebooks: Sequence[Notebook], settings: Sequence[str]) -> dict[str, str]:
    """The text of each `NAME=VALUE`, if one of the notebooks has such a parameter."""
    known = sorted({name for notebook in notebooks for name in notebook.defaults})
    texts: dict[str, str] = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"write a parameter as NAME=VALUE, not {setting!r}")
        if check_choice("parameter", name, known) in texts:
            raise InputError(f"the parameter {name} is given twice")
        texts[name] = text
    return texts


def split_values(text: str) -> list[str]:
    """Part `a,b,c` at each comma that is not in brackets, in quotes or before a file's option."""
    values, depth = [""], 0
    for token in re.findall(r"""(?<![^\s,(\[{:])(?:"[^"]*"|'[^']*')|,\s*\w+\s*=|(?s:.)""", text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth <= 0:
            values.append("")
        else:
            values[-1] += token
    return [re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()) for value in values]


def is_json(value: Any) -> bool:
    """Whether a run record can hold this value."""
    try:
        return bool(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        return False


def parse(name: str, text: str, default: Any) -> Any:
    """Read `text` as a value of the default's type. In place of None, any value will do."""
    if isinstance(default, str):
        return text
    try:
        if isinstance(default, bool):
            return {"true": True, "false": False}[text.lower()]
        if is_json(value := _like(ast.literal_eval(text), default)):
            return value
    except (ValueError, SyntaxError, KeyError, TypeError, OverflowError):
        if default is None:
            return text  # such as a file's name
    kinds = {bool: "true or false", int: "a whole number", float: "a number"}
    kind = kinds.get(type(default), f"a {type(default).__name__}")
    wanted = (
        "finite numbers, text, lists or dicts" if default is None else f"{kind}, like {default!r}"
    )
    raise InputError(f"the parameter {name} takes {wanted}, not {text!r}")


def _like(value: Any, default: Any) -> Any:
    if isinstance(default, list | tuple) and isinstance(value, list | tuple):
        if not default or len(set(map(type, default))) > 1:  # no one type to hold its items to
            return type(default)(value)
        if value:
            return type(default)(_like(item, default[0]) for item in value)
    elif isinstance(default, float) and type(value) in (int, float):
        return float(value)
    elif default is None or type(value) is type(default):
        return value
    raise ValueError
