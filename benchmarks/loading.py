"""`load` on images, pixel tables and event recordings, from files in the system's cache."""

import shutil
import tempfile
from functools import partial

from harness import QUICK, Row, data_folder, peer, timed

from spikewright.datasets import load

FOLDERS = {
    "MNIST, 70,000 images in gzipped idx files": "mnist",
    "Sign Language MNIST, 34,627 rows of xz-compressed CSV": "sign_mnist",
    "ASL digits, 2,062 JPEG files in a zip": "asl_digits",
    "N-MNIST, 15,000 binned recordings in npz files": "nmnist_frames",
}
CAMERAS = {
    "AEDAT 4": "sample.aedat4",
    "Prophesee DAT": "sample_ncars.dat",
    "EVT 2": "evt2_sample.raw",
    "EVT 3": "evt3_sample.raw",
}


def events(path):
    """Recordings are read when they are used, so use them all."""
    return sum(map(len, load(path).X))


def rows():
    for name, folder in list(FOLDERS.items())[: 1 if QUICK else None]:
        yield Row(name, timed(partial(load, data_folder(folder)), repeat=1))
    folder = data_folder("nmnist")
    yield Row("N-MNIST, 1,100 recordings in zips", timed(partial(events, folder)))
    with tempfile.TemporaryDirectory() as unpacked:  # as tonic keeps them
        for archive in folder.glob("*.zip"):
            shutil.unpack_archive(archive, unpacked)
        ours = timed(partial(events, unpacked), work=float)
        peers = {"tonic": peer("tonic_events.read", unpacked)}
    yield Row("N-MNIST, 1,100 recordings as files", ours, peers, check="events", tolerance=0)
    for name, file in CAMERAS.items():
        ours = timed(partial(events, data_folder("event_camera") / file), work=float)
        yield Row(f"{name}, {ours.work:,.0f} events", ours)
