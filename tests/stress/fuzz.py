"""Damages real recordings, and gives them to every reader. Most of the damage keeps to docs/format.md, so that it gets
past the first checks and into the code that interprets calls."""

from __future__ import annotations

import random
import shutil
import struct
import tempfile
import zlib
from pathlib import Path

from parts import Job
from rig import UNCHECKED_LOG, Failure, Trial

CHUNK = struct.Struct("<4sIQQQQII")
# A counter is stored multiplied by this.
ONE = 65521
CHUNK_MARK = b"\x8aCHK"
EDGES = [0, 1, 2, 3, 31, 127, 4096, 1 << 16, (1 << 31) - 1, 1 << 32, 1 << 62, (1 << 63) - 1, 1 << 63, (1 << 64) - 1]
# A reader has 20 seconds and 1 GiB for a file of under a megabyte.
LIMITED = ["sh", "-c", 'ulimit -t 20 && ulimit -d 1048576 && exec "$@"', "sh"]
READERS = [
    "show --times --entries",
    "show --format=jsonl",
    "summary",
    "check",
    "export -o x.pftrace",
    "export -o x.json",
    "export -o x.html",
    "diff whole",
    "replay",
]

# Its type, the time since the one before, and its values, cut into the heads that `head_end` finds.
Record = tuple[int, int, list[bytes]]


def number(value: int) -> bytes:
    size = (value.bit_length() + 7) // 8
    return bytes([value]) if value < 0x80 else bytes([0x7F + size]) + value.to_bytes(size, "little")


def read_number(data: bytes, at: int) -> tuple[int, int]:
    if data[at] < 0x80:
        return data[at], at + 1
    end = at + 2 + data[at] % 8
    return int.from_bytes(data[at + 1 : end], "little"), end


def head_end(data: bytes, at: int) -> int:
    """Where a value ends, or for one that holds others, where the first of those begins."""
    tag = data[at]
    if tag < 0x90:
        return read_number(data, at)[1]
    if tag in (0x91, 0x92):
        return sum(read_number(data, at + 1))
    if tag in (0x93, 0x94) or 0xA0 <= tag < 0xC0:
        return read_number(data, at + 1)[1]
    return at + 1 + max(tag - 0xE0, 0)


def take_apart(file: bytes) -> tuple[bytes, list[tuple[int, int, list[Record]]]]:
    """The header, and each chunk's thread, time and records."""
    first = start = int.from_bytes(file[12:16], "little")
    chunks = []
    while (start := file.find(CHUNK_MARK, start)) >= 0:
        _, thread, counter, _, time, *_ = CHUNK.unpack_from(file, start)
        at, used, records = start + CHUNK.size, counter // ONE, []
        while at < start + used:
            kind, at = read_number(file, at)
            span, at = read_number(file, at)
            length, at = read_number(file, at)
            end, heads = at + length, []
            while at < end:
                heads.append(file[at : (at := head_end(file, at))])
            records.append((kind, span, heads))
        chunks.append((thread, time, records))
        start += max(used, CHUNK.size)
    return file[:first], [chunk for chunk in chunks if chunk[2]]


def put_together(header: bytes, chunks: list[tuple[int, int, list[Record]]]) -> bytearray:
    file = bytearray(header)
    for sequence, (thread, time, records) in enumerate(chunks):
        joined = ((kind, span, b"".join(heads)) for kind, span, heads in records)
        body = b"".join(number(kind) + number(span) + number(len(values)) + values for kind, span, values in joined)
        used = CHUNK.size + len(body)
        checksum = zlib.crc32(struct.pack("<QQQ", thread, sequence, time) + body)
        size = used + -used % 8
        file += CHUNK.pack(CHUNK_MARK, thread, used * ONE, sequence, time, size * ONE, len(body), checksum)
        file += body + bytes(size - used)
    file[32:48] = struct.pack("<QQ", len(file) * ONE, len(chunks) * ONE)
    return file


def any_number(chance: random.Random) -> int:
    return chance.choice([chance.choice(EDGES), chance.randrange(8), chance.getrandbits(chance.randrange(1, 65))])


def any_value(chance: random.Random) -> bytes:
    count = chance.randrange(5)
    text = chance.choice([b"", b'\xff"</script>\n\x1b', "é".encode() * chance.randrange(3000), chance.randbytes(40)])
    return chance.choice(
        [
            number(any_number(chance)),
            bytes([0xA0 + chance.randrange(32)]) + number(any_number(chance)),
            bytes([chance.choice([0x91, 0x92])]) + number(len(text)) + text,
            bytes([0xC0 + count]) + b"".join(number(any_number(chance)) for _ in range(count)),
            b"\xc1" * chance.randrange(12) + b"\x90",
            b"\x94" + number(any_number(chance)),
            b"\x95" + number(any_number(chance)) + b"\0\xc1\x01",
        ]
    )


def alter(records: list[Record], chance: random.Random) -> None:
    at = chance.randrange(len(records))
    kind, span, heads = records[at]
    place, way = chance.randrange(len(heads) or 1), chance.randrange(12)
    old = heads[place] if heads else b"\x90"
    if way < 6:
        # A number for a number and an object for an object leave a call that can be understood.
        is_object = 0xA0 <= old[0] < 0xC0
        new = old[:1] + number(chance.randrange(12)) if is_object else number(any_number(chance))
        new = new if way < 4 and (is_object or old[0] < 0x90) else any_value(chance)
        records[at] = kind, span, [*heads[:place], new, *heads[place + 1 :]]
    elif way == 6:
        records[at] = kind, any_number(chance), heads
    elif way < 9:
        other = 8 + chance.randrange(260) if chance.randrange(8) else chance.choice([0, 1, 2, 3, 0x4008 + at % 12])
        records[at] = other, span, heads if way == 7 else [any_value(chance) for _ in range(16)]
    elif way == 9:
        records[at:at] = records[chance.randrange(len(records)) :][: chance.randrange(1, 9)] * chance.choice([1, 1, 70])
    elif way == 10:
        records[at] = kind, span, heads[:place]
    elif len(records) > 2:
        del records[at : at + chance.choice([1, 2])]


def scratch(file: bytearray, chance: random.Random) -> None:
    for _ in range(1 << chance.randrange(4)):
        at = chance.choice([chance.randrange(200), chance.randrange(len(file)), len(file) - chance.randrange(4000) - 1])
        at %= len(file)
        file[at : at + 1] = bytes([chance.choice([0, 0x7F, 0x87, 0xFF, chance.randrange(256)])])
    if not chance.randrange(4):
        del file[chance.randrange(len(file)) :]


def samples(job: Job) -> list[dict[str, bytes]]:
    """Each one's files, by their extension."""
    found = []
    runs: list[tuple[str, list[str | Path]]] = [
        ("mock", [job.rig.load, "threads=2", "calls=80"]),
        ("mock", [job.rig.program("log/objects.c")]),
        ("mock", [job.rig.program("recording/calls.c"), "variety"]),
        # It calls far more functions than the mock has.
        ("pocl", [job.rig.program("log/decoding.c")]),
    ]
    for driver, words in runs:
        with job.rig.trial(job.mode, driver) as trial:
            result = trial.run(words, {**UNCHECKED_LOG, **trial.environment})
            files = {path.suffix: path.read_bytes() for path in trial.folder.glob("out/run/*")}
            if ".clrec" not in files:
                raise Failure(f"no recording from {result}")
            found.append(files)
    return found


def read(trial: Trial, reader: str, name: str) -> bool:
    """Returns whether the reader printed anything."""
    result = trial.run([*LIMITED, trial.rig.command, *reader.split(), name], trial.plain)
    has_failed = "panicked" in result.stderr or "memory allocation" in result.stderr or "crashed" in result.stdout
    if result.returncode not in (0, 1, 2) or has_failed:
        kept = shutil.copytree(trial.folder, tempfile.mkdtemp(prefix="clshim-fuzz-"), dirs_exist_ok=True)
        raise Failure(f"`{reader} {name}` in {kept}: status {result.returncode}\n{result.stderr[-600:]}")
    return bool(result.stdout)


def write(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir()
    for extension, contents in files.items():
        (folder / f"file{extension}").write_bytes(contents)


def fuzz(job: Job) -> str:
    chance, accepted = job.chance, 0
    parsed = [(files, *take_apart(files[".clrec"])) for files in samples(job)]
    for _ in range(job.amount):
        files, header, chunks = chance.choice(parsed)
        altered = [(thread, time, records.copy()) for thread, time, records in chunks]
        for _ in range(1 << chance.randrange(8)):
            alter(chance.choice(altered)[2], chance)
        damaged, name, way = put_together(header, altered), "damaged", chance.randrange(8)
        if way == 0:
            scratch(damaged, chance)
        with job.trial() as trial:
            write(trial.folder / "whole", {**files, ".clrec": bytes(put_together(header, chunks))})
            write(trial.folder / name, {**files, ".clrec": bytes(damaged)})
            read(trial, "pack -o x.clpack", name)
            if (trial.folder / "x.clpack").exists() and way in (1, 2):
                name, packed = "x.clpack", bytearray((trial.folder / "x.clpack").read_bytes())
                if way == 1:
                    scratch(packed, chance)
                (trial.folder / name).write_bytes(packed)
            readers = READERS if job.mode == "capture" else READERS[:-1]
            printed = [read(trial, reader, name) for reader in readers]
            accepted += printed[0]
    if accepted < job.amount / 2:
        raise Failure(f"only {accepted} files got past the first checks")
    return "ok"
