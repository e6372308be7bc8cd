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
from runner import UNCHECKED_LOG, Failure, Trial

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
    "top --once",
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


def any_number(rng: random.Random) -> int:
    return rng.choice([rng.choice(EDGES), rng.randrange(8), rng.getrandbits(rng.randrange(1, 65))])


def any_value(rng: random.Random) -> bytes:
    count = rng.randrange(5)
    text = rng.choice([b"", b'\xff"</script>\n\x1b', "é".encode() * rng.randrange(3000), rng.randbytes(40)])
    return rng.choice(
        [
            number(any_number(rng)),
            bytes([0xA0 + rng.randrange(32)]) + number(any_number(rng)),
            bytes([rng.choice([0x91, 0x92])]) + number(len(text)) + text,
            bytes([0xC0 + count]) + b"".join(number(any_number(rng)) for _ in range(count)),
            b"\xc1" * rng.randrange(12) + b"\x90",
            b"\x94" + number(any_number(rng)),
            b"\x95" + number(any_number(rng)) + b"\0\xc1\x01",
        ]
    )


def alter(records: list[Record], rng: random.Random) -> None:
    at = rng.randrange(len(records))
    kind, span, heads = records[at]
    place, way = rng.randrange(len(heads) or 1), rng.randrange(12)
    old = heads[place] if heads else b"\x90"
    if way < 6:
        # A number for a number and an object for an object leave a call that can be understood.
        is_object = 0xA0 <= old[0] < 0xC0
        new = old[:1] + number(rng.randrange(12)) if is_object else number(any_number(rng))
        new = new if way < 4 and (is_object or old[0] < 0x90) else any_value(rng)
        records[at] = kind, span, [*heads[:place], new, *heads[place + 1 :]]
    elif way == 6:
        records[at] = kind, any_number(rng), heads
    elif way < 9:
        other = 8 + rng.randrange(260) if rng.randrange(8) else rng.choice([0, 1, 2, 3, 0x4008 + at % 12])
        records[at] = other, span, heads if way == 7 else [any_value(rng) for _ in range(16)]
    elif way == 9:
        records[at:at] = records[rng.randrange(len(records)) :][: rng.randrange(1, 9)] * rng.choice([1, 1, 70])
    elif way == 10:
        records[at] = kind, span, heads[:place]
    elif len(records) > 2:
        del records[at : at + rng.choice([1, 2])]


def corrupt_bytes(file: bytearray, rng: random.Random) -> None:
    for _ in range(1 << rng.randrange(4)):
        at = rng.choice([rng.randrange(200), rng.randrange(len(file)), len(file) - rng.randrange(4000) - 1])
        at %= len(file)
        file[at : at + 1] = bytes([rng.choice([0, 0x7F, 0x87, 0xFF, rng.randrange(256)])])
    if not rng.randrange(4):
        del file[rng.randrange(len(file)) :]


def samples(job: Job) -> list[dict[str, bytes]]:
    """Each one's files, by their extension."""
    found = []
    runs: list[tuple[str, list[str | Path]]] = [
        ("mock", [job.runner.load, "threads=2", "calls=80"]),
        ("mock", [job.runner.program("log/objects.c")]),
        ("mock", [job.runner.program("recording/calls.c"), "variety"]),
        # It calls far more functions than the mock has.
        ("pocl", [job.runner.program("log/decoding.c")]),
    ]
    for driver, words in runs:
        with job.runner.trial(job.mode, driver) as trial:
            result = trial.run(words, {**UNCHECKED_LOG, **trial.environment})
            files = {path.suffix: path.read_bytes() for path in trial.folder.glob("out/run/*")}
            if ".clrec" not in files:
                raise Failure(f"no recording from {result}")
            found.append(files)
    return found


def read(trial: Trial, reader: str, name: str) -> bool:
    """Returns whether the reader printed anything."""
    result = trial.run([*LIMITED, trial.runner.command, *reader.split(), name], trial.plain)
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
    rng, accepted = job.rng, 0
    parsed = [(files, *take_apart(files[".clrec"])) for files in samples(job)]
    for _ in range(job.amount):
        files, header, chunks = rng.choice(parsed)
        altered = [(thread, time, records.copy()) for thread, time, records in chunks]
        for _ in range(1 << rng.randrange(8)):
            alter(rng.choice(altered)[2], rng)
        damaged, name, way = put_together(header, altered), "damaged", rng.randrange(8)
        if way == 0:
            corrupt_bytes(damaged, rng)
        with job.trial() as trial:
            write(trial.folder / "whole", {**files, ".clrec": bytes(put_together(header, chunks))})
            write(trial.folder / name, {**files, ".clrec": bytes(damaged)})
            read(trial, "pack -o x.clpack", name)
            if (trial.folder / "x.clpack").exists() and way in (1, 2):
                name, packed = "x.clpack", bytearray((trial.folder / "x.clpack").read_bytes())
                if way == 1:
                    corrupt_bytes(packed, rng)
                (trial.folder / name).write_bytes(packed)
            readers = READERS if job.mode == "capture" else READERS[:-1]
            printed = [read(trial, reader, name) for reader in readers]
            accepted += printed[0]
    if accepted < job.amount / 2:
        raise Failure(f"only {accepted} files got past the first checks")
    return "ok"
