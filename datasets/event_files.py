"""Files from event cameras: N-MNIST's ``.bin``, AEDAT4, and Prophesee's DAT and EVT."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
import numpy as np

from spikewright.datasets.failures import naming
from spikewright.encoders.recordings import EVENT, Sensor, check_sensor

SUFFIXES = (".bin", ".aedat4", ".dat", ".raw")
MAX_EVENTS = 10**8
_BIN_BYTES = 5  # an event
_OVERFLOW_ROW = 240  # marks an overflow of the clock, and is no event
# Stands in for a size that a Prophesee header leaves out. No sensor is square and this large.
_UNSTATED = (2048, 2048)


def read_events(path: str | Path) -> np.ndarray:
    """Read a whole recording, as a structured array of ``x``, ``y``, ``t`` (in µs) and ``p``."""
    chunks, count = [], 0
    for chunk in iter_events(path):
        chunks.append(chunk)
        if (count := count + len(chunk)) > MAX_EVENTS:
            raise ValueError(f"cannot read {path}: {_too_long()}")
    return chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0, EVENT), *chunks])


def iter_events(path: str | Path) -> Iterator[np.ndarray]:
    """Read a recording of any length in chunks, as `ClusterTriggered3D.stream` takes them."""
    path = Path(path).expanduser()
    with naming(path):
        if path.suffix.lower() == ".bin":
            check_bin_size(path.stat().st_size)
            yield parse_bin(path.read_bytes())
            return
        with _decoder(path) as (_, packets):
            for packet in packets:
                events = np.empty(len(packet), EVENT)
                for name, field in zip("txyp", packet.dtype.names or (), strict=True):
                    events[name] = packet[field]
                yield events


def read_sensor_size(path: str | Path) -> Sensor:
    """Return the size that a file states, or else the smallest that holds all its events."""
    path = Path(path).expanduser()
    if path.suffix.lower() != ".bin":
        with naming(path), _decoder(path) as (size, _):
            if size != _UNSTATED:
                return check_sensor(size)
    return extent(iter_events(path))


def extent(recordings: Iterator[np.ndarray]) -> Sensor:
    """Return the smallest sensor that holds all events."""
    width = height = 1
    for events in recordings:
        width = max(width, events["x"].max(initial=0) + 1)
        height = max(height, events["y"].max(initial=0) + 1)
    return check_sensor((width, height))


def parse_bin(content: bytes) -> np.ndarray:
    """Decode the bytes of a ``.bin`` file."""
    return _decode(np.frombuffer(content, np.uint8)).view(EVENT)


@numba.njit(cache=True, nogil=True)
def _decode(content: np.ndarray) -> np.ndarray:
    """Return x, y, t and p of each event in turn: what tonic's reader gives, in one pass."""
    events, count, overflow = np.empty(len(content) // _BIN_BYTES * 4, np.int64), 0, 0
    for start in range(0, len(content) - _BIN_BYTES + 1, _BIN_BYTES):
        x, y, high = content[start], content[start + 1], np.int64(content[start + 2])
        if y == _OVERFLOW_ROW:
            overflow += 2**13
            continue
        time = (high & 127) << 16 | np.int64(content[start + 3]) << 8 | np.int64(content[start + 4])
        events[count], events[count + 1] = x, y
        events[count + 2], events[count + 3] = time + overflow, high >> 7
        count += 4
    return events[:count]


def check_bin_size(size: int) -> None:
    """Refuse a ``.bin`` file by its length alone."""
    if size > MAX_EVENTS * _BIN_BYTES:
        raise ValueError(_too_long())
    if size % _BIN_BYTES:
        raise ValueError(f"it is cut off, or no recording: {size:,} bytes are no multiple of 5")


def _too_long() -> str:
    return f"it has over {MAX_EVENTS:,} events, the limit for one read; stream it with iter_events"


@contextmanager
def _decoder(path: Path) -> Iterator[tuple[tuple[int, int], Iterator[np.ndarray]]]:
    """Yield the sensor's size and the packets of events, whose fields are t, x, y, polarity."""
    # Not expelliarmus, which tonic brings: it adds 4 ms to EVT 3 times at each small step back.
    from faery import extension

    faery: Any = extension
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"the names of event files end in {', '.join(SUFFIXES)}")
    if suffix == ".aedat4":
        with faery.aedat.Decoder(path) as file:
            camera = next((each for each in file.tracks() if each.data_type == "events"), None)
            if camera is None:
                raise ValueError("it has no track of events")
            yield camera.dimensions, (packet for track, packet in file if track.id == camera.id)
    elif suffix == ".dat":
        with faery.dat.Decoder(path, _UNSTATED, "dat2") as file:
            if file.event_type == "trigger":
                raise ValueError("it holds triggers, and no events from pixels")
            yield file.dimensions, file
    else:
        with faery.evt.Decoder(path, _UNSTATED, None) as file:
            yield file.dimensions, (packet["events"] for packet in file if "events" in packet)
