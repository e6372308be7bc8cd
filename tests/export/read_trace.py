"""Reads a .pftrace and a .json trace as a viewer would, demands that both are valid and alike, and prints them."""

import json
import sys
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

Slice = dict[str, Any]
# Slices, and the levels of counters.
Timeline = tuple[list[Slice], list[Any]]


def read_perfetto(path: Path, gaps: list[str]) -> Timeline:
    """`gaps` are the reasons for missing calls that it must give."""
    data = path.read_bytes()
    trace = schema.Trace.FromString(data)
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == len(data), "some fields are not in the schema"

    tracks: dict[int, tuple[str, str]] = {}
    pids = {}
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id and packet.timestamp < 2**63
        if packet.HasField("track_event"):
            assert packet.track_event.track_uuid in tracks
            continue
        track = packet.track_descriptor
        assert track.uuid and track.uuid not in tracks
        if track.HasField("process"):
            assert track.process.pid > 0 and track.process.pid not in pids
            pids[track.process.pid] = track.process.process_name
            tracks[track.uuid] = (track.process.process_name, "")
        elif track.HasField("thread"):
            tracks[track.uuid] = (pids[track.thread.pid], track.thread.thread_name)
        elif not track.parent_uuid:
            assert track.name == "Calls may be missing"
            tracks[track.uuid] = ("", track.name)
        else:
            assert not track.HasField("counter") or track.counter.unit == track.counter.UNIT_SIZE_BYTES
            tracks[track.uuid] = (tracks[track.parent_uuid][0], track.name)

    slices, levels, reasons = [], [], []
    stacks: dict[int, list[Slice]] = defaultdict(list)
    flows: dict[int, Slice] = {}
    for packet in sorted((each for each in trace.packet if each.HasField("track_event")), key=lambda p: p.timestamp):
        event, time = packet.track_event, packet.timestamp
        (process, name), stack = tracks[event.track_uuid], stacks[event.track_uuid]
        if not process:
            reasons.append(event.name)
        elif event.type == event.TYPE_COUNTER:
            levels.append([process, time, event.counter_value])
        elif event.type == event.TYPE_SLICE_END:
            stack.pop()["end"] = time
        else:
            args = {each.name: getattr(each, each.WhichOneof("value")) for each in event.debug_annotations}
            found = {"process": process, "track": name, "name": event.name, "category": event.categories[0]}
            found |= {"start": time, "end": time, "args": args}
            flows |= dict.fromkeys(event.flow_ids, found)
            for flow in event.terminating_flow_ids:
                found["enqueue"] = origin(flows.pop(flow))
            slices.append(found)
            if event.type != event.TYPE_INSTANT:
                assert event.type == event.TYPE_SLICE_BEGIN
                stack.append(found)
    assert not any(stacks.values()), "a slice has no end"
    assert reasons == gaps
    return slices, levels


def read_chrome(path: Path) -> Timeline:
    slices, levels = [], []
    names: dict[Any, str] = {}
    tracks: dict[Any, list[Slice]] = defaultdict(list)
    flows: dict[int, dict[str, Any]] = defaultdict(dict)
    for event in json.loads(path.read_text("utf-8"), parse_float=Decimal)["traceEvents"]:
        phase, time, pid, track = event["ph"], int(event["ts"] * 1000), event["pid"], (event["pid"], event["tid"])
        if phase == "M":
            key = {"process_name": pid, "thread_name": track}[event["name"]]
            assert key not in names
            names[key] = event["args"]["name"]
        elif phase == "C":
            levels.append([names[pid], time, min(event["args"]["bytes"], 2**63 - 1)])
        elif phase in "sf":
            assert phase not in flows[event["id"]]
            flows[event["id"]][phase] = (track, time)
        else:
            duration = {"X": event.get("dur"), "i": 0}[phase]
            found = {"process": names[pid], "track": names[track], "name": event["name"], "category": event["cat"]}
            found |= {"start": time, "end": time + int(duration * 1000), "args": event.get("args", {})}
            slices.append(found)
            tracks[track].append(found)

    for members in tracks.values():
        ends: list[int] = []
        for each in sorted(members, key=lambda each: (each["start"], -each["end"])):
            ends = [end for end in ends if end > each["start"]]
            assert each["start"] <= each["end"] <= min(ends, default=2**63), f"{each} does not nest"
            ends.append(each["end"])

    def first_at(place: tuple[Any, int], test: Any) -> Slice:
        track, time = place
        return next(each for each in tracks[track] if each["start"] == time and test(each))

    for flow in flows.values():
        source = first_at(flow["s"], lambda each: each["name"].startswith("clEnqueue"))
        first_at(flow["f"], lambda each: "enqueue" not in each)["enqueue"] = origin(source)
    return slices, levels


def origin(enqueue: Slice) -> list[Any]:
    return [enqueue["track"], enqueue["name"], enqueue["start"]]


def in_order(timeline: Timeline) -> dict[str, list[Any]]:
    slices, levels = timeline
    slices.sort(key=lambda each: (each["start"], -each["end"], json.dumps(each, sort_keys=True)))
    return {"slices": slices, "memory": sorted(levels, key=lambda level: level[1])}


perfetto_path, chrome_path = map(Path, sys.argv[1:])
listed = json.loads(chrome_path.read_text("utf-8"))["otherData"]["gaps"]
perfetto, chrome = in_order(read_perfetto(perfetto_path, listed)), in_order(read_chrome(chrome_path))
for part, items in perfetto.items():
    for one, other in zip(items, chrome[part], strict=True):
        assert one == other, f"the formats differ:\n{one}\n{other}"
json.dump(perfetto, sys.stdout)
