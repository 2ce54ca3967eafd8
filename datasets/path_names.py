"""Classes, subjects and sides that the names of folders and files give."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spikewright.datasets.file_trees import Entry
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading, listing, plain

_WHO = r"(?:sub|subj|subject|patient|pat|participant|animal|mouse|rat|monkey)[-_ ]?"
_SUBJECT_FOLDER = re.compile(rf"(?:{_WHO}|[sp][-_ ]?)\d+[a-z]?|sub-\w+", re.I)
_SUBJECT_IN_NAME = re.compile(rf"(?<![a-z])(?:{_WHO}\d+|sub-[a-z0-9]+)|^s\d+(?=[-_ ]?[a-z])", re.I)
_SESSION_FOLDER = re.compile(r"(?:ses|session|run|day|block|trial)[-_ ]?\d+|ses-\w+", re.I)

type Names = list[str] | None


def name_parts(entries: list[Entry], parts: Sequence[Part], reading: Reading) -> list[Part]:
    """Give each file's samples what its path says, and the file itself does not."""
    labels, groups = (
        _matches(entries, key, reading.take(key)) if reading.is_pattern(key) else None
        for key in ("label", "group")
    )
    is_labelled = labels is not None or any(part.y is not None for part in parts)
    levels = _levels(entries, strict=not is_labelled)
    subjects = next((each for each in levels if all(map(_SUBJECT_FOLDER.fullmatch, each))), None)
    levels = [
        level
        for level in levels
        if level not in (subjects, groups) and not all(map(_SESSION_FOLDER.fullmatch, level))
    ]
    if not is_labelled:
        labels, nested = _classes(entries, levels)
        subjects = subjects or nested
    elif labels is None and levels and not reading.has("label", "events", "group"):
        raise ValueError(
            f"both the files and their folders ({listing(sorted(set(levels[-1])), 5)}) could give "
            f"the labels; give label={_pattern(entries[0], levels[-1][0])} if the folders are "
            f"classes, or group={_pattern(entries[0], levels[-1][0])} if they are subjects"
        )
    elif labels is not None and len(others := [each for each in levels if each != labels]) == 1:
        subjects = subjects or others[0]
    if groups is None and subjects is not None:
        groups = subjects
    elif groups is None:
        groups = _subjects_of_files(entries, parts)
    sides = [entry.side or (entry.named_side if is_labelled else None) for entry in entries]
    if len(set(sides)) < 2 or (None in sides and not any(entry.side for entry in entries)):
        sides = [None] * len(entries)
    named = []
    for row, (part, side) in enumerate(zip(parts, sides, strict=True)):
        count = len(part.X)
        if labels:
            part = replace(part, y=np.full(count, labels[row]))
        if groups and (part.groups is None or reading.is_pattern("group")):
            part = replace(part, groups=np.full(count, groups[row]))
        named.append(replace(part, is_test=np.full(count, side == "test")) if side else part)
    return named


def _levels(entries: list[Entry], strict: bool) -> list[list[str]]:
    """Return each file's folder, for each depth at which the folders differ."""
    paths = [[plain(name) for name in entry.own_folders] for entry in entries]
    depth = max(map(len, paths))
    shallow = [entry for entry, path in zip(entries, paths, strict=True) if len(path) < depth]
    if shallow and strict:
        raise ValueError(f"{shallow[0]} is not in the folder of a class, as the others are")
    return [list(level) for level in zip(*paths, strict=False) if len(set(level)) > 1]


def _classes(entries: list[Entry], levels: list[list[str]]) -> tuple[Names, Names]:
    """Return the classes, and the subjects if each has a folder within one class."""
    if len(levels) < 2:
        return (levels[0] if levels else None), None
    outer, inner = levels[:2]
    if len(levels) == 2 and len(set(zip(outer, inner, strict=True))) == len(set(inner)):
        return outer, inner
    choices = [f"label={_pattern(entries[0], level[0])} for {level[0]}" for level in levels]
    raise ValueError(f"it is unclear which folders are the classes; give {' or '.join(choices)}")


def _subjects_of_files(entries: list[Entry], parts: Sequence[Part]) -> Names:
    """Return the subject in each file's name or header, or the file if it has several samples."""
    matches = [_SUBJECT_IN_NAME.search(entry.stem) for entry in entries]
    for names in ([m and m[0].lower() for m in matches], [part.subject for part in parts]):
        if all(names) and len(set(names)) > 1:
            return list(map(str, names))
    is_split = len(entries) == 2 and {each.named_side for each in entries} == {"train", "test"}
    is_class_file = all(part.y is None for part in parts) and len(entries) == len(
        {entry.own_folders for entry in entries}
    )
    if is_split or is_class_file or all(len(part.X) == 1 for part in parts):
        return None
    stems = [entry.stem for entry in entries]
    is_unique = len(set(stems)) == len(stems)
    return stems if is_unique else ["/".join((*each.folders, each.stem)) for each in entries]


def _pattern(entry: Entry, folder: str) -> str:
    folders = [plain(name) for name in entry.folders]
    return "{}" + "/*" * (len(folders) - folders.index(folder))


def _matches(entries: list[Entry], key: str, pattern: str) -> list[str]:
    """Return what ``{}`` stands for, where the pattern fits the end of each path."""
    signs = {"{}": "([^/]+?)", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\{\}|\*|\?)", pattern)
    form = re.compile(f"(?:^|/){''.join(signs.get(p) or re.escape(p) for p in pieces)}$", re.I)
    names = []
    for entry in entries:
        path = "/".join((*entry.folders, entry.name))
        if not (match := form.search(path)):
            raise ValueError(f"{key}={pattern} does not fit {path}")
        names.append(plain(match[1]))
    return names
