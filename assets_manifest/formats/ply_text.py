"""Converts a binary PLY file to ASCII, in which trimesh can read lists that vary in length."""

import io
import struct
from pathlib import Path

BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}
TYPE_NAMES = {
    "b": "char int8",
    "B": "uchar uint8",
    "h": "short int16",
    "H": "ushort uint16",
    "i": "int int32",
    "I": "uint uint32",
    "f": "float float32",
    "d": "double float64",
}
STRUCT_CODES = {name: code for code, names in TYPE_NAMES.items() for name in names.split()}


def convert_to_ascii(path: Path) -> io.BytesIO:
    """Raises ValueError for a file that is truncated or is not binary."""
    output, byte_order = io.BytesIO(), ""
    elements: list[tuple[int, list[list[str]]]] = []  # the row count, and the types of each property
    with path.open("rb") as file:

        def read_values(type_name: str, count: int = 1) -> tuple[int, ...]:
            layout = f"{byte_order}{count}{STRUCT_CODES[type_name]}"
            return struct.unpack(layout, file.read(struct.calcsize(layout)))

        for line in file:
            words = line.decode(errors="replace").split()
            output.write(b"format ascii 1.0\n" if words[:1] == ["format"] else line)
            match words:
                case ["format", encoding, _]:
                    byte_order = BYTE_ORDERS.get(encoding, "")
                case ["element", _, row_count]:
                    elements.append((int(row_count), []))
                case ["property", "list", *types, _] | ["property", *types, _]:
                    elements[-1][1].append(types)
                case ["end_header"]:
                    break
        if not byte_order:
            raise ValueError("its PLY data does not match its header")
        try:
            for count, properties in elements:
                for _ in range(count if properties else 0):
                    row: list[int] = []
                    for types in properties:
                        row += read_values(types[0])
                        if len(types) > 1:
                            row += read_values(types[1], row[-1])
                    output.write(" ".join(map(str, row)).encode() + b"\n")
        except struct.error as error:
            raise ValueError("its PLY data is cut short") from error
    output.seek(0)
    return output
