"""The .gpuexp file: a zip of JSON, Parquet, PNG and NumPy files.

docs/reference/results-format.md describes the format.
"""

import contextlib
import copy
import hashlib
import io
import json
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.lib import recfunctions
from PIL import Image

from .._errors import Error, FileError, LimitError
from . import journal, migration
from .array_error import Array, content_hash
from .files import PathLike, check_path, replacing
from .journal import Entry
from .meta import Meta
from .pictures import REFERENCE, Clip, Pictures, Pixels
from .records import as_json, expect, from_json
from .run import COLUMNS, OPTIONAL_COLUMNS, OVERLAPPED_TIMES, TEXT_COLUMNS, Run
from .speedup import VISITS_TO_CONFIRM

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 4 << 30

_PICTURE_SETS = {"images": "RGBA", "heat_maps": "L", "close_ups": "RGBA", "flicker_maps": "L"}

Outputs = Mapping[str, Mapping[str, Array]]

MAX_OUTPUT_BYTES = 1 << 30  # In one file: well within what may be unpacked.
_MAX_BYTES_IF_SMALL = 64 << 10


def write(path: PathLike, runs: Sequence[Run], image_width: int | None = None) -> None:
    with replacing(check_path(path)) as file:
        _pack(file, runs, image_width)


def packed(runs: Sequence[Run]) -> bytes:
    _pack(file := io.BytesIO(), runs, None)
    return file.getvalue()


def write_entries(path: Path, stored: Sequence[Entry]) -> None:
    with replacing(path) as file:
        _copy(file, stored)


def packed_entries(stored: Sequence[Entry]) -> bytes:
    _copy(file := io.BytesIO(), stored)
    return file.getvalue()


def _pack(file: BinaryIO, runs: Sequence[Run], image_width: int | None) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        entries, outputs = [], OutputWriter(archive, small=image_width is not None)
        for index, run in enumerate(runs):
            for name, table in run.tables.items():
                archive.writestr(_table_member(index, name), _parquet(table))
            pictures = None if image_width == 0 else run.pictures
            if pictures and image_width:
                pictures = pictures.reduced(image_width)
            members = _write_pictures(archive, pictures) if pictures else None
            entries.append(_entry_json(run.meta, run.tables, members, outputs.write(run.outputs)))
        _write_meta(archive, entries)


def _copy(file: BinaryIO, stored: Sequence[Entry]) -> None:
    """Write stored runs as a results file, without unpacking their tables or pictures."""
    with zipfile.ZipFile(file, "w") as archive:
        for index, entry in enumerate(stored):
            for name, table in entry.tables.items():
                content = entry.archive.read(table) if isinstance(table, str) else _parquet(table)
                archive.writestr(_table_member(index, name), content)
            for name in _texts([entry.pictures, entry.outputs]):
                if name in entry.archive.NameToInfo and name not in archive.NameToInfo:
                    archive.writestr(name, entry.archive.read(name))
        runs = [_entry_json(each.meta, each.tables, each.pictures, each.outputs) for each in stored]
        _write_meta(archive, runs)


def _table_member(index: int, name: str) -> str:
    return f"runs/{index}/{name}.parquet"


def _parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False, compression="zstd")


def _entry_json(
    meta: Meta, tables: Iterable[str], pictures: object, outputs: object
) -> dict[str, Any]:
    return {**as_json(meta), "tables": list(tables), "pictures": pictures, "outputs": outputs}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _write_meta(archive: zipfile.ZipFile, runs: list[dict[str, Any]]) -> None:
    meta = {"format": "gpuexp", "format_version": FORMAT_VERSION, "runs": runs}
    archive.writestr("meta.json", json.dumps(meta, indent=1), zipfile.ZIP_DEFLATED)


def _write_pictures(archive: zipfile.ZipFile, pictures: Pictures) -> dict[str, Any]:
    members: dict[str, Pixels] = {}
    entry = _pictures_json(pictures, members)
    names = [name for name in members if name not in archive.NameToInfo]
    with ThreadPoolExecutor() as pool:
        for name, png in zip(names, pool.map(_png, map(members.get, names)), strict=True):
            archive.writestr(name, png)
    return entry


def _png(pixels: Any) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=4)
    return file.getvalue()


def _pictures_json(pictures: Pictures, members: dict[str, Pixels]) -> dict[str, Any]:
    """Describe the pictures, and add each to `members` under its name in the file."""

    def store(pixels: Pixels) -> str:
        # Named by content, so that arms with the same picture share a file.
        digest = hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()
        name = f"images/{digest[:16]}.png"
        members[name] = pixels
        return name

    worst = {arm: _pictures_json(each, members) for arm, each in pictures.worst_frames.items()}
    entry: dict[str, Any] = {
        "size": pictures.size,
        "close_up_box": pictures.close_up_box,
        "worst_frames": worst,
    }
    if clip := pictures.clip:
        strips = {arm: store(np.concatenate(each)) for arm, each in clip.frames.items()}
        entry["clip"] = {"frames": strips, "times": clip.times, "box": clip.box}
    return entry | {
        kind: {arm: store(pixels) for arm, pixels in getattr(pictures, kind).items()}
        for kind in _PICTURE_SETS
    }


def read(path: PathLike) -> list[Run]:
    file = check_path(path)
    try:
        opened = file.open("rb")
    except OSError as error:
        raise FileError(f"cannot read {file}: {error.strerror}") from error
    with opened, reading(file):
        is_journal = opened.read(len(journal.MAGIC)) == journal.MAGIC
        opened.seek(0)
        reader = _Reader(file)
        found = entries(file, opened.read()) if is_journal else reader.entries(opened)
        expect(found, "it holds no run")
        return [reader.run(entry) for entry in found]


def entries(path: Path, content: bytes) -> list[Entry]:
    """List the runs in the content of a results file or a journal, and check its checksums."""
    with reading(path):
        reader = _Reader(path)
        if content.startswith(journal.MAGIC):
            records = map(io.BytesIO, journal.records(content))
            found = [entry for record in records for entry in reader.entries(record)]
            return list(journal.merged(found).values())
        found = reader.entries(io.BytesIO(content))
        reader.check_members()
        return found


def unpacked(path: Path, stored: Sequence[Entry]) -> list[Run]:
    with reading(path):
        return list(map(_Reader(path).run, stored))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file causes into an error that names it."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except PermissionError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # Four libraries read here, each with errors of its own.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FileError(f"{path} is damaged, or is no gpuexp results file: {cause}") from error


class _Reader:
    _archive: zipfile.ZipFile  # The one that is being read.

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unpacked = 0
        self._arrays: dict[str, Array] = {}

    def entries(self, file: BinaryIO) -> list[Entry]:
        self._archive = zipfile.ZipFile(file)
        meta = json.loads(self._member("meta.json").read())
        expect(meta["format"] == "gpuexp", "its format is not 'gpuexp'")
        version = meta["format_version"]
        expect(isinstance(version, int) and version > 0, "its format version is not valid")
        if version > FORMAT_VERSION:
            raise FileError(
                f"{self._path} has format version {version}, which is newer than this gpuexp "
                f"reads ({FORMAT_VERSION}); upgrade gpuexp"
            )
        expect(meta["runs"], "it holds no run")
        return [self._entry(index, each, version) for index, each in enumerate(meta["runs"])]

    def _entry(self, index: int, run: dict[str, Any], version: int) -> Entry:
        tables: dict[str, Any]
        if version == 1:
            tables = {name: self._table(_table_member(index, name)) for name in COLUMNS}
            migration.from_version_1(run, tables)
        else:
            tables = {name: _table_member(index, name) for name in (*COLUMNS, *run["tables"])}
        outputs = run.get("outputs", {})
        return Entry(from_json(Meta, run), run["pictures"], outputs, tables, self._archive)

    def check_members(self) -> None:
        for name in self._archive.namelist():
            self._member(name)

    def run(self, entry: Entry) -> Run:
        self._archive = entry.archive
        meta = copy.deepcopy(entry.meta)
        meta.check()
        tables = {
            name: self._table(each) if isinstance(each, str) else each
            for name, each in entry.tables.items()
        }
        _check_tables(meta, tables)
        outputs = {
            arm: {name: self._array(member) for name, member in members.items()}
            for arm, members in entry.outputs.items()
        }
        expect(outputs.keys() <= meta.arms.keys(), "its outputs are not those of its arms")
        pictures = self._pictures(entry.pictures, meta) if entry.pictures else None
        frames, passes, batches, errors = map(tables.pop, COLUMNS)
        return Run(meta, frames, passes, batches, errors, pictures, outputs, tables)

    def _array(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = read_array(self._member(name))
        return self._arrays[name]

    def _table(self, member: str) -> pd.DataFrame:
        import pyarrow.parquet

        file = pyarrow.parquet.ParquetFile(self._member(member))
        layout = file.metadata
        stored = sum(layout.row_group(at).total_byte_size for at in range(layout.num_row_groups))
        self._reserve(max(stored, 8 * layout.num_rows * layout.num_columns))
        table: pd.DataFrame = file.read().to_pandas(ignore_metadata=True)
        return table

    def _pictures(self, entry: dict[str, Any], meta: Meta) -> Pictures:
        keys = [REFERENCE, *meta.arms] if meta.reference else list(meta.arms)
        sets = {
            kind: {arm: self._image(entry[kind][arm], mode) for arm in keys if arm in entry[kind]}
            for kind, mode in _PICTURE_SETS.items()
        }
        expect(keys[0] in sets["images"], "its pictures lack the baseline's or the reference's")
        shapes = {image.shape for image in sets["images"].values()}
        expect(len(shapes) == 1, "its pictures differ in size")
        box = tuple(entry["close_up_box"]) if entry["close_up_box"] else None
        size = from_json(tuple[int, int], entry["size"])
        worst = {arm: self._pictures(each, meta) for arm, each in entry["worst_frames"].items()}
        expect(all(arm in each.images for arm, each in worst.items()), "it lacks a worst frame")
        clip = self._clip(entry["clip"], keys) if entry.get("clip") else None
        return Pictures(size=size, close_up_box=box, worst_frames=worst, clip=clip, **sets)

    def _clip(self, entry: dict[str, Any], keys: list[str]) -> Clip:
        members, times = entry["frames"], [float(time) for time in entry["times"]]
        x, y, width, height = map(int, entry["box"])
        strips = {arm: self._image(members[arm], "RGBA") for arm in keys if arm in members}
        shapes = {strip.shape[:2] for strip in strips.values()}
        is_valid = keys[0] in strips and shapes == {(len(times) * height, width)}
        expect(is_valid, "its clip is not valid")
        frames = {arm: each.reshape(-1, height, width, 4) for arm, each in strips.items()}
        return Clip(frames, times, (x, y, width, height))

    def _image(self, name: str, mode: str) -> Pixels:
        with Image.open(self._member(name), formats=["PNG"]) as image:
            self._reserve(image.width * image.height * len(mode))
            return np.array(image.convert(mode))

    def _member(self, name: str) -> io.BytesIO:
        if name not in self._archive.NameToInfo:
            raise KeyError(name)
        size = self._archive.getinfo(name).file_size
        self._reserve(size)
        with self._archive.open(name) as member:
            return io.BytesIO(member.read(size))

    def _reserve(self, size: int) -> None:
        self._unpacked += size
        if self._unpacked > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES >> 30
            raise LimitError(f"{self._path} unpacks to more than the limit of {limit} GiB")


def _check_tables(meta: Meta, tables: dict[str, pd.DataFrame]) -> None:
    wanted = COLUMNS | OPTIONAL_COLUMNS
    if meta.in_flight > 1:
        wanted["frames"] += OVERLAPPED_TIMES
    for name, table in tables.items():
        for column in wanted.get(name, ()):
            expect(column in table, f"its {name} table lacks the column {column}")
            numeric = table.empty or pd.api.types.is_numeric_dtype(table[column])
            expect(numeric or column in TEXT_COLUMNS, f"{column} of its {name} is not numeric")
    frames = tables["frames"]
    is_valid = meta.arms and set(frames["arm"]) == meta.arms.keys()
    expect(is_valid, "its frames are not those of its arms")
    revisits = Counter(each.trial for each in meta.revisits or ())
    expect(revisits.keys() <= set(frames["trial"]), "a revisit has no trial")
    expect(max(revisits.values(), default=0) < VISITS_TO_CONFIRM, "a trial has too many revisits")


class OutputWriter:
    """What does not fit is left out. Its error and its hash are in the run's metadata."""

    def __init__(self, archive: zipfile.ZipFile, *, small: bool) -> None:
        self._archive, self._is_small = archive, small
        self._room = _MAX_BYTES_IF_SMALL if small else MAX_OUTPUT_BYTES

    def write(self, outputs: Outputs) -> dict[str, dict[str, str]]:
        """Returns the member that holds each output of each arm."""
        listed = [(arm, name, each) for arm in outputs for name, each in outputs[arm].items()]
        members: dict[str, dict[str, str]] = {arm: {} for arm in outputs}
        left_out = set()
        for arm, name, array in sorted(listed, key=lambda each: each[2].nbytes):
            member = f"outputs/{content_hash(array)}.npy"  # So that arms that agree share it.
            if member not in self._archive.namelist():
                if array.nbytes > self._room:
                    left_out.add(name)
                    continue
                self._room -= array.nbytes
                with self._archive.open(member, "w") as file:
                    np.save(file, _storable(array), allow_pickle=False)
            members[arm][name] = member
        if left_out and not self._is_small:
            warnings.warn(
                f"A results file holds at most {MAX_OUTPUT_BYTES >> 20:,} MiB of outputs, so it "
                f"lacks some arms' {', '.join(sorted(left_out))}. Their errors are kept.",
                stacklevel=4,
            )
        return members


def read_array(member: io.BytesIO) -> Array:
    try:
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
    except MemoryError:
        raise ValueError("an output claims to be larger than it is") from None
    array.flags.writeable = False
    return array


def _storable(array: Array) -> Any:
    """The format cannot describe fields that overlap or are out of order."""
    try:
        np.lib.format.dtype_to_descr(array.dtype)
    except ValueError:
        return recfunctions.repack_fields(array, recurse=True)
    return array
