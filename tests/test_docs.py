"""The manual: its code runs, its links resolve, and its API reference is current.

A page's Python and ``spikewright`` commands run in order, in one empty folder. A comment that
starts with "takes" or "needs", on a command or in the first line of a block, marks what is too slow
or needs what CI lacks. That is only parsed. ``pytest -rP`` prints each page's counts.
"""

import configparser
import os
import re
import runpy
import shlex
import shutil
from collections import Counter
from pathlib import Path

import brian2
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from typer.main import get_command

from spikewright.learning import read_onnx
from spikewright.learning.jax_ann import ann_scores
from spikewright.simulations import preset
from spikewright.simulations.cli import app
from spikewright.simulations.study import BUILT_IN

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DATA = Path(os.environ.get("SPIKEWRIGHT_DATA", "missing")).absolute()
MARK = re.compile(r"# (takes|needs) ", re.IGNORECASE)
COMMANDS = get_command(app)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    """Each block of a page, followed by the parts of its text."""
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [each for block in blocks for each in (block, *(block.children or ()))]


def command_lines(block):
    """Each command of a shell block as its words, and whether it is marked."""
    lines = block.replace("\\\n", " ").splitlines()
    for line in lines:
        for command in line.split(" && "):
            if words := shlex.split(command, comments=True):
                yield words, bool(MARK.match(lines[0]) or MARK.search(line))


def check_command(words):
    """Check that a command's options, preset, study, target, extras or script exist."""
    match words:
        case ["spikewright", name, *arguments]:
            options = COMMANDS.commands[name].make_context(name, arguments).params
            if options.get("preset") not in (None, "NAME"):
                preset(options["preset"])
            if name == "study":
                assert options["source"] in BUILT_IN or options["source"].endswith(".toml")
        case ["make", target, *_]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text()
        case ["python", script, *_] if script.endswith(".py"):
            assert (ROOT / script).is_file()
        case ["pip", "install", wanted] if wanted.startswith(".["):
            setup = configparser.ConfigParser()
            setup.read(ROOT / "setup.cfg")
            assert set(wanted[2:-1].split(",")) <= set(setup["options.extras_require"])


def require_data(text):
    if not all((DATA / name).exists() for name in re.findall(r"path/to/([\w/.-]+)", text)):
        pytest.skip("the rest of the page needs SPIKEWRIGHT_DATA")


@pytest.fixture(scope="module")
def own_files(tmp_path_factory):
    """Stand-ins for the files that the manual expects its reader to have."""
    folder, rng = tmp_path_factory.mktemp("own"), np.random.default_rng(0)
    ann = read_onnx(shutil.copy(ROOT / "tests/learning/onnx/keras_mlp.onnx", folder / "model.onnx"))
    X = rng.normal(size=(400, *ann.input_shape)).astype("f")
    np.savez(folder / "my-data.npz", X=X, y=np.argmax(ann_scores(ann, X), axis=1))
    np.savez(folder / "unseen.npz", X=-X[:3])
    Image.fromarray(255 * np.tri(32, dtype=np.uint8)).save(folder / "photo.jpg")
    trials = pd.DataFrame(rng.normal(size=(24, 128)).cumsum(axis=1)).add_prefix("x")
    trials = trials.assign(Condition=["rest", "task"] * 12, Patient=list("AABBCC") * 4)
    trials.to_excel(folder / "trials.xlsx", index=False)
    return folder


@pytest.fixture
def readers_folder(own_files, tmp_path, monkeypatch):
    """Work in a folder with those files, in which ``path/to`` leads to the real data."""
    shutil.copytree(own_files, tmp_path, dirs_exist_ok=True)
    (tmp_path / "path").mkdir()
    (tmp_path / "path/to").symlink_to(DATA)
    monkeypatch.chdir(tmp_path)
    target = brian2.prefs.codegen.target
    yield
    brian2.prefs.codegen.target = target


@each_page
@pytest.mark.usefixtures("readers_folder")
def test_the_code_runs(page):
    names, counts = {"__name__": "__main__"}, Counter()
    for block in (each for each in tokens(page) if each.type == "fence"):
        text = block.content
        assert block.info in ("python", "sh", "toml", "json", "text", ""), "use python or sh"
        if block.info == "toml" and (name := re.match(r"# (\S+\.toml)", text)):
            Path(name[1]).write_text(text)
        elif block.info == "python":
            code = compile("\n" * (block.map[0] + 1) + text, page, "exec")
            counts["marked" if MARK.match(text) else "run"] += 1
            if not MARK.match(text):
                require_data(text)
                exec(code, names)
        elif block.info == "sh":
            for words, marked in command_lines(text):
                check_command(words)
                counts["marked" if marked else "run"] += words[0] == "spikewright"
                if words[0] == "spikewright" and not marked:
                    require_data(" ".join(words))
                    assert not app(words[1:], standalone_mode=False), words
    print(dict(+counts))


@each_page
def test_commands_within_the_text_exist(page):
    for each in tokens(page):
        if each.type == "code_inline" and re.match(
            r"spikewright \w+ \S|(make|python|pip) ", each.content
        ):
            check_command(shlex.split(each.content))


@pytest.mark.parametrize("name", ["results", "papers", "cte", "biosignals"])
def test_each_table_of_accuracies_has_its_command(name):
    sections = re.split(r"^#+ ", (ROOT / f"docs/{name}.md").read_text("utf-8"), flags=re.MULTILINE)
    measured = [each for each in sections if re.search(r"\| \d\d\.\d", each)]
    assert measured
    for section in measured:
        assert re.search(r"spikewright \w+ \S|python benchmarks/", section), section[:60]


def anchors(page):
    """The names that GitHub gives a page's headings."""
    found = tokens(page)
    titles = [found[n + 1].content for n, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each link and picture that stays within the project."""
    for each in tokens(page):
        target = each.attrs.get("href") or each.attrs.get("src")
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_resolve():
    pages = [*PAGES, *(ROOT / "docs/api").iterdir()]
    known = {page.resolve(): anchors(page) for page in pages}
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in pages
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in known[path.resolve()])
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links(PAGES[0])}
    assert {page.resolve() for page in (ROOT / "docs").rglob("*.md")} <= linked


def test_the_api_reference_is_current():
    written = {path.name: path.read_text("utf-8") for path in (ROOT / "docs/api").iterdir()}
    expected = runpy.run_path(str(ROOT / "docs/write_api.py"))["pages"]()
    stale = [name for name in written | expected if written.get(name) != expected.get(name)]
    assert not stale, "run python docs/write_api.py"
