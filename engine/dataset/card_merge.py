"""A three-way merge of dataset cards.

The baseline is the card as last generated, `edited` is README.md, and `generated` describes the run now.
In a conflict the user's edit takes precedence, except for the data files, the digests and the row counts.
"""

import io
import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from engine.core.splits import SPLITS
from engine.errors import UsageError

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
# The Hub ignores front matter that follows other text, including the user's license.
DISPLACED_FRONT_MATTER = re.compile(
    r"^---[ \t]*\n((?:(?!---).*\n)*?configs:.*\n(?:.*\n)*?)---[ \t]*$\n?", re.MULTILINE
)
DIGEST = re.compile(r"content [0-9a-f]{32}")
COUNT_HEADER = re.compile(r"\|\s*Config\s*\|\s*Train\s*\|\s*Test\s*\|")
COUNT_ROW = re.compile(r"(\|\s*`(\w+)`\s*\|\s*)([\d,]+)(\s*\|\s*)([\d,]+)(\s*\|.*)")
LICENSE_LINE = re.compile(r"The pictures show (?:assets|videos) under: (.*)\.")
CREDITS_HEADING = "## Licences and credits"
NO_PAIRS_LINE = "No shard with pairs is finished yet."
# Generated lines that depend on the run's progress.
STATUS_LINE = re.compile(
    rf"\*\*This run is unfinished\.\*\*|{re.escape(NO_PAIRS_LINE)}"
    r"|Shards regenerated with seeds of their own: [\d, ]+\.|- and [\d,]+ more, in the `attribution` column"
)
# Written by releases up to 0.2.0, and no longer true.
OBSOLETE_LINE = re.compile(r"\s*A run with a single (?:origin|video) is all `train`\.")
LEGACY_TAGS = ("synthetic", "image-editing")


@dataclass(frozen=True)
class Card:
    front_matter: str  # YAML, without its delimiters
    lines: list[str]
    newline: str = "\n"

    def format_text(self) -> str:
        return f"---\n{self.front_matter}---\n{'\n'.join(self.lines)}".replace("\n", self.newline)


def read_card_text(path: Path) -> str:
    """Empty if the file is missing or blank."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8, and repeat the command.") from None
    return text if text.strip() else ""


def parse_card(text: str, path: Path) -> Card:
    """Raises a UsageError that names `path` if the front matter is not a YAML mapping."""
    newline, text = "\r\n" if "\r\n" in text else "\n", re.sub(r"\r\n?", "\n", text)
    match = FRONT_MATTER.match(text) or DISPLACED_FRONT_MATTER.search(text)
    body = text[: match.start()] + text[match.end() :] if match else text
    card = Card(match[1] if match else "", body.split("\n"), newline)
    try:
        if isinstance(_load_metadata(card), dict):
            return card
        problem = "it is not a mapping"
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"{getattr(error, 'problem', error)}{f' in line {mark.line + 2}' if mark else ''}"
    raise UsageError(
        f"The YAML front matter of {path} is not valid: {problem}. Correct it, or delete the file to have "
        "it generated again, and repeat the command."
    )


def merge_cards(baseline: Card, edited: Card, generated: Card) -> Card:
    comments = "".join(re.findall(r"^\s*#.*\n", edited.front_matter, re.MULTILINE))
    front_matter = comments + generated.front_matter
    if metadata := _load_metadata(edited):
        _merge_metadata(_load_metadata(baseline), metadata, _load_metadata(generated))
        is_unchanged = metadata == _load_metadata(edited)
        front_matter = edited.front_matter if is_unchanged else _dump_metadata(metadata)
    lines = _merge_lines(baseline.lines, edited.lines, generated.lines)
    return Card(front_matter, _update_counts(lines, generated.lines), edited.newline)


def build_next_baseline(baseline: Card, edited: Card, generated: Card) -> Card:
    """`generated`, except that the user's license remains an edit while the generated one equals it."""
    old_license, metadata = _load_metadata(baseline).get("license"), _load_metadata(generated)
    if _load_metadata(edited).get("license", old_license) == old_license:
        return generated
    metadata["license"] = old_license
    return replace(generated, front_matter=_dump_metadata(metadata))


def build_legacy_baseline(edited: Card, generated: Card, is_current: bool) -> Card:
    """Releases up to 0.2.0 stored no baseline, so it is inferred from the card that the run would get now.

    `is_current` means that `edited` was generated for the same shards. Otherwise a credit or table row that
    it lacks was never there, rather than deleted by the user.
    """
    metadata, lines = _load_metadata(generated), generated.lines
    metadata["tags"] = list(LEGACY_TAGS)
    if not is_current:
        old_line, new_line = (_find_license_line(card) for card in (edited, generated))
        if old_line and new_line and set(old_line[1].split(", ")) <= set(new_line[1].split(", ")):
            metadata["license"] = "cc0-1.0" if old_line[1] == "CC0-1.0" else "other"
            lines = [old_line[0] if line == new_line[0] else line for line in lines]
        elif NO_PAIRS_LINE in edited.lines:
            metadata["license"] = "other"
        present, credits_index = set(map(_get_line_key, edited.lines)), lines.index(CREDITS_HEADING)
        lines = [
            line
            for index, line in enumerate(lines)
            if _get_line_key(line) in present or not line.startswith("- " if index > credits_index else "|")
        ]
    return replace(generated, front_matter=_dump_metadata(metadata), lines=lines)


def _find_license_line(card: Card) -> re.Match[str] | None:
    return next(filter(None, map(LICENSE_LINE.fullmatch, card.lines)), None)


def _create_yaml() -> YAML:
    """In round-trip mode, which keeps comments, order and quotes."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 2**16
    return yaml


def _load_metadata(card: Card) -> Any:
    return _create_yaml().load(card.front_matter) or {}


def _dump_metadata(metadata: Any) -> str:
    _create_yaml().dump(metadata, stream := io.StringIO())
    return stream.getvalue()


def _merge_metadata(baseline: Any, edited: Any, generated: Any) -> None:
    """Changes `edited` in place."""
    # A license name or link shows that the user chose `license: other`, even if it was generated too.
    skipped_keys = {"configs", "license"} if edited.keys() & {"license_name", "license_link"} else {"configs"}
    for key in (generated.keys() & edited.keys()) - skipped_keys:
        if edited[key] == baseline.get(key):
            if edited[key] != generated[key]:
                edited[key] = generated[key]
        elif isinstance(edited[key], list) and isinstance(generated[key], list):
            for value in baseline.get(key, ()):
                if value in edited[key] and value not in generated[key]:
                    edited[key].remove(value)
    if not isinstance(edited.get("configs"), list) or not edited["configs"]:
        edited["configs"] = generated["configs"]
        return
    configs, remaining = edited["configs"], {config["config_name"]: config for config in generated["configs"]}
    matched_tasks = set()
    for config in [config for config in configs if isinstance(config, dict)]:
        # The description identifies a generated config that the user renamed.
        described = re.search(rf"(\w+) pairs, {DIGEST.pattern}", str(config.get("description")))
        task = described[1] if described else str(config.get("config_name"))
        if task in remaining:
            _merge_config(config, remaining[task])
            matched_tasks.add(task)
        elif described:
            configs.remove(config)
    configs.extend(config for task, config in remaining.items() if task not in matched_tasks)


def _merge_config(edited: Any, generated: Any) -> None:
    description = str(edited.get("description") or "")
    digest = DIGEST.findall(generated["description"])[0]
    if DIGEST.search(description):
        edited["description"] = DIGEST.sub(digest, description)
    else:
        edited["description"] = f"{description.rstrip()} {generated['description']}".lstrip()
    entries = edited.setdefault("data_files", [])
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        return
    current_paths = [entry["path"] for entry in generated["data_files"]]
    generated_paths = [f"data/{generated['config_name']}/{split}-*.parquet" for split in SPLITS]
    for entry in list(entries):
        if entry.get("path") in generated_paths and entry["path"] not in current_paths:
            entries.remove(entry)
    for index, entry in enumerate(generated["data_files"]):
        if not any(
            existing.get("split") == entry["split"] or existing.get("path") == entry["path"]
            for existing in entries
        ):
            entries.insert(min(index, len(entries)), entry)


def _get_line_key(line: str) -> str:
    """Equal for lines that differ only in spacing, and for a task's table rows with any counts."""
    if row := COUNT_ROW.fullmatch(line):
        return f"|{row[2]}"
    return re.sub(r"[\s-]", "", line) if line.startswith("|") else line.strip()


def _merge_lines(baseline: list[str], edited: list[str], generated: list[str]) -> list[str]:
    """Lines are located by their content, so the user may reorder sections."""
    baseline_keys, generated_keys = (
        list(map(_get_line_key, card_lines)) for card_lines in (baseline, generated)
    )
    lines = [line for line in edited if not OBSOLETE_LINE.fullmatch(line)]
    opcodes = SequenceMatcher(None, baseline_keys, generated_keys, autojunk=False).get_opcodes()
    for tag, start, end, new_start, new_end in opcodes:
        if tag == "equal":
            continue
        keys = list(map(_get_line_key, lines))
        old_keys = set(baseline_keys[start:end]) - {""}
        indices = [index for index, key in enumerate(keys) if key in old_keys]
        present = set(keys) - old_keys - {""}
        new_lines = [line for line in generated[new_start:new_end] if _get_line_key(line) not in present]
        if old_keys and not indices:
            # The user rewrote or deleted this passage. New credits are still added.
            new_lines = [line for line in new_lines if line.startswith("- ")]
        if indices:
            _replace_lines(lines, indices, baseline[start:end], new_lines)
        elif any(new_lines):
            _insert_lines(lines, generated_keys[:new_start], generated_keys[new_end:], new_lines)
    for index in reversed(range(len(lines))):
        if STATUS_LINE.fullmatch(lines[index]) and lines[index] not in generated:
            _replace_lines(lines, [index], [""], [])
    return lines


def _replace_lines(lines: list[str], indices: list[int], old_lines: list[str], new_lines: list[str]) -> None:
    start, end = indices[0], indices[-1] + 1
    # The user's lines inside the passage follow its replacement.
    kept = [lines[index] for index in range(start, end) if index not in indices]
    lines[start:end] = [*new_lines, *(kept if any(kept) else ())]
    if "" in old_lines and start and not lines[start - 1] and lines[start : start + 1] == [""]:
        del lines[start]


def _insert_lines(
    lines: list[str], keys_before: list[str], keys_after: list[str], new_lines: list[str]
) -> None:
    """Inserts `new_lines` beside a line that is adjacent in the generated card, or else at the end."""
    keys = list(map(_get_line_key, lines))
    previous_key, next_key = (
        next(filter(None, neighbor_keys), "\n") for neighbor_keys in (keys_before[::-1], keys_after)
    )
    if previous_key in keys:
        index = keys.index(previous_key) + 1
        index += keys_before[-1] == "" and keys[index : index + 1] == [""]
        lines[index:index] = new_lines
    elif next_key in keys:
        index = keys.index(next_key)
        index -= keys_after[0] == "" and index > 0 and keys[index - 1] == ""
        lines[index:index] = new_lines
    elif not new_lines[0].startswith("|"):
        lines += [*new_lines, ""]


def _update_counts(lines: list[str], generated: list[str]) -> list[str]:
    """Updates only the table under the generated header, not tables that the user added."""
    counts = {row[2]: (row[3], row[5]) for row in map(COUNT_ROW.fullmatch, generated) if row}
    updated, is_in_table = [], False
    for line in lines:
        is_in_table = bool(COUNT_HEADER.match(line)) or (is_in_table and line.startswith("|"))
        if is_in_table and (row := COUNT_ROW.fullmatch(line)) and row[2] in counts:
            train_count, test_count = counts[row[2]]
            line = f"{row[1]}{train_count}{row[4]}{test_count}{row[6]}"
        updated.append(line)
    return updated
