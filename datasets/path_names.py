"""Classes, subjects and sides that the names of folders and files give."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spikewright.datasets.columns import SUBJECTS
from spikewright.datasets.file_trees import Entry
from spikewright.datasets.parts import Part
from spikewright.datasets.reading import Reading, listing, plain

_WHO = rf"(?:{SUBJECTS}|pat|rat|vp)[-_ ]?"
_SUBJECT_FOLDER = re.compile(rf"(?:{_WHO}|[sp][-_ ]?)\d+[a-z]?|sub-\w+", re.I)
# S001 alone may be a sample's number, as in the Bonn data; S01_2 is a subject's second.
_SUBJECT_IN_NAME = re.compile(
    rf"(?<![a-z])(?:{_WHO}\d+|sub-[a-z0-9]+)|(?<![a-z0-9])(?:[sp]|id)\d+(?=[-_ ]\w|[a-z])", re.I
)
_SESSION_FOLDER = re.compile(r"(?:ses|session|run|day|block|trial)[-_ ]?\d+|ses-\w+", re.I)

type Names = list[str] | None


def name_parts(
    entries: list[Entry], parts: Sequence[Part], reading: Reading, known: dict[str, list[str]]
) -> list[Part]:
    """Give each file's samples what its path says, or what is `known` of its label and group."""
    labels, groups = (
        known.get(key)
        or (_matches(entries, key, reading.take(key)) if reading.is_pattern(key) else None)
        for key in ("label", "group")
    )
    is_labelled = labels is not None or any(part.y is not None for part in parts)
    levels = [
        each for each in _levels(entries, strict=not is_labelled) if each not in (labels, groups)
    ]
    subjects = next((each for each in levels if all(map(_SUBJECT_FOLDER.fullmatch, each))), None)
    levels = [
        each
        for each in levels
        if each != subjects and not all(map(_SESSION_FOLDER.fullmatch, each))
    ]
    if not is_labelled:
        labels, nested = _classes(entries, levels)
        subjects = subjects or nested
    elif labels is None and levels and not reading.has("label", "events", "group"):
        pattern = _pattern(entries[0], levels[-1][0])
        raise ValueError(
            f"both the files and their folders ({listing(sorted(set(levels[-1])), 5)}) could give "
            f"the labels; give label={pattern} if the folders are classes, or group={pattern} if "
            "they are subjects"
        )
    else:
        own = [[label] for label in labels] if labels else [_labels(part) for part in parts]
        subjects = subjects or next((each for each in levels if not _are_classes(each, own)), None)
    subjects = groups or subjects or _subjects_of_files(entries, parts)
    groups = subjects or _files_as_groups(entries, parts, labels)
    sides = [entry.side or (entry.named_side if is_labelled else None) for entry in entries]
    if len(set(sides)) < 2 or (None in sides and not any(entry.side for entry in entries)):
        sides = [None] * len(entries)
    named = []
    for row, (part, side) in enumerate(zip(parts, sides, strict=True)):
        count = len(part.X)
        if labels:
            part = replace(part, y=np.full(count, labels[row]))
        is_overruled = reading.is_pattern("group") or (subjects and part.by_session)
        if groups and (part.groups is None or is_overruled):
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


def _labels(part: Part) -> list[str]:
    return [] if part.y is None else np.unique(part.y).astype(str).tolist()


def _are_classes(folders: list[str], labels: list[list[str]]) -> bool:
    """Tell whether folders and the labels of their files go one to one."""
    pairs = {(folder, each) for folder, own in zip(folders, labels, strict=True) for each in own}
    return len(pairs) == len(set(folders)) == len({label for _, label in pairs})


def _subjects_of_files(entries: list[Entry], parts: Sequence[Part]) -> Names:
    """Return the subject in each file's name or header."""
    matches = [_SUBJECT_IN_NAME.search(entry.stem) for entry in entries]
    for names in ([m and m[0].lower() for m in matches], [part.subject for part in parts]):
        if all(names) and len(set(names)) > 1:
            return list(map(str, names))
    return None


def _files_as_groups(entries: list[Entry], parts: Sequence[Part], labels: Names) -> Names:
    """Return the files' names, if they have several samples and are neither classes nor sides."""
    is_split = len(entries) == 2 and {each.named_side for each in entries} == {"train", "test"}
    is_class_file = len(set(labels or ())) == len(parts) and all(part.y is None for part in parts)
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
