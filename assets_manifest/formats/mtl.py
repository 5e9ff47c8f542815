"""Parses the statements of a Wavefront MTL file, case-insensitively."""

import os
import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path

# Without one of these maps, a model has the wrong color or silhouette.
REQUIRED_MAPS = ("map_Kd", "map_d", "map_Ke")
OPTIONAL_MAPS = ("map_Ks", "map_Ns", "map_refl", "map_Pr", "map_Pm", "map_Ps", "map_Bump", "bump", "refl")
VALUE_KEYWORDS = ("Ka", "Kd", "Ks", "Ke", "Ns", "Ni", "d", "illum", "Tf", "Pr", "Pm", "Ps", "Pc", "Pcr")
# The spellings that Blender's importer reads.
KEYWORDS = {keyword.lower(): keyword for keyword in (*REQUIRED_MAPS, *OPTIONAL_MAPS, *VALUE_KEYWORDS)}
NUMBER = r"\s+[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?=\s|$)"
TEXTURE_OPTION = re.compile(
    rf"(?:^|\s)(-(?:[ost](?:{NUMBER}){{1,3}}|mm(?:{NUMBER}){{1,2}}|(?:bm|boost|texres){NUMBER}"
    r"|(?:type|imfchan|clamp|blendu|blendv|cc|colorspace)\s+\S+))",
    re.IGNORECASE,
)
IMPORTED_OPTIONS = ("-o", "-s", "-bm", "-type")
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
TRAILING_COMMENT = re.compile(r"(\.\w{3,4}\"?)\s+#.*")


@dataclass(frozen=True)
class TextureStatement:
    keyword: str
    options: tuple[str, ...]
    raw_path: str

    def format_line(self, path: Path) -> str:
        return " ".join((self.keyword, *self.options, str(path)))


def read_materials(library: Path) -> dict[str, list[str]]:
    """Returns the statements by material name. Of duplicate names the first is used, as in Blender."""
    materials: dict[str, list[str]] = {}
    statements: list[str] = []
    for line in library.read_bytes().removeprefix(BOM_UTF8).splitlines():
        keyword, arguments = _split_statement(os.fsdecode(line))
        if keyword == "newmtl":
            statements = []
            materials.setdefault(arguments, statements)
        elif (
            keyword in VALUE_KEYWORDS and arguments
        ):  # some exporters write the decimal comma of their locale
            statements.append(f"{keyword} {DECIMAL_COMMA.sub('.', arguments)}")
        elif arguments:
            statements.append(f"{keyword} {arguments}")
    return {name: _promote_ambient_map(statements) for name, statements in materials.items()}


def _promote_ambient_map(statements: list[str]) -> list[str]:
    """Some scanners write the color texture as `map_Ka` alone, which Blender ignores."""
    if any(statement.startswith("map_Kd ") for statement in statements):
        return statements
    return [re.sub("^map_ka ", "map_Kd ", statement) for statement in statements]


def parse_texture_statement(line: str) -> TextureStatement | None:
    """None unless `line` names a texture that Blender reads. Options may precede or follow the path."""
    keyword, arguments = _split_statement(line)
    if keyword not in REQUIRED_MAPS + OPTIONAL_MAPS:
        return None
    options = [option.lower() for option in TEXTURE_OPTION.findall(arguments)]
    raw_path = TRAILING_COMMENT.sub(r"\1", TEXTURE_OPTION.sub("", arguments)).strip().strip('"')
    imported_options = tuple(option for option in options if option.split()[0] in IMPORTED_OPTIONS)
    return TextureStatement(keyword, imported_options, raw_path) if raw_path else None


def _split_statement(line: str) -> tuple[str, str]:
    keyword, arguments = [*line.strip().split(maxsplit=1), "", ""][:2]
    return KEYWORDS.get(keyword.lower(), keyword.lower()), arguments
