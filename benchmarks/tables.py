"""Printing results as Markdown, and running a script's sections by name."""

import argparse


def header(*columns):
    print("\n| " + " | ".join(map(str, columns)) + " |\n|" + " --- |" * len(columns), flush=True)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def run_sections(description, *sections):
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", choices=by_name, help="all by default")
    for name in parser.parse_args().sections or by_name:
        print(f"\n## {name}", flush=True)
        by_name[name]()
