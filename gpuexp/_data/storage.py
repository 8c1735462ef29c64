"""The .gpuexp file: a zip of JSON, Parquet, PNG and NumPy files.

docs/results.md describes the format.
"""

import contextlib
import copy
import hashlib
import io
import json
import math
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from PIL import Image

from .._errors import Error, FileError, LimitError
from . import journal, tuning
from .array_error import Array
from .course import VISITS_TO_CONFIRM
from .files import PathLike, check_path, replacing
from .hitches import Hitch
from .journal import Entry
from .kernel_summary import TIMED_RUN
from .pictures import REFERENCE, Clip, Pictures, Pixels
from .run import COLUMNS, OVERLAPPED_TIMES, Run
from .stored_outputs import OutputWriter, read_array

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 4 << 30

_PICTURE_SETS = {"images": "RGBA", "heat_maps": "L", "close_ups": "RGBA", "flicker_maps": "L"}
_TEXT_COLUMNS = ("arm", "pass_name", "reason", "batch")
# Which older files lack.
_ADDED_COLUMNS = {"errors": ("non_finite", "worst", "flicker"), "frames": OVERLAPPED_TIMES}
_META_TYPES: dict[str, Any] = {
    **dict.fromkeys(("created", "adapter", "driver", "backend", "timestamp_note"), str),
    **dict.fromkeys(("scene", "metric", "stopped"), str),
    **dict.fromkeys(("software", "timestamps", "flip_sampled"), bool),
    **dict.fromkeys(("versions", "point", "arms"), dict),
    **dict.fromkeys(("scene_notes", "size", "warnings"), list),
    **dict.fromkeys(("pixel_ratio", "margin", "trials", "image_time"), int | float),
}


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
            for name in COLUMNS:
                table = getattr(run, name).to_parquet(index=False, compression="zstd")
                archive.writestr(f"runs/{index}/{name}.parquet", table)
            pictures = None if image_width == 0 else run.pictures
            if pictures and image_width:
                pictures = pictures.reduced(image_width)
            entries.append(run.meta | {"pictures": pictures and _write_pictures(archive, pictures)})
            if run.outputs:
                entries[-1]["outputs"] = outputs.write(run.outputs)
        _write_meta(archive, entries)


def _copy(file: BinaryIO, stored: Sequence[Entry]) -> None:
    """Write stored runs as a results file, without unpacking their tables or pictures."""
    with zipfile.ZipFile(file, "w") as archive:
        for index, entry in enumerate(stored):
            for name in COLUMNS:
                table = entry.archive.read(f"runs/{entry.index}/{name}.parquet")
                archive.writestr(f"runs/{index}/{name}.parquet", table)
            for name in _texts([entry.meta["pictures"], entry.meta.get("outputs")]):
                if name in entry.archive.NameToInfo and name not in archive.NameToInfo:
                    archive.writestr(name, entry.archive.read(name))
        _write_meta(archive, [entry.meta for entry in stored])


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
    def store(pixels: Pixels) -> str:
        # Named by content, so that arms with the same picture share a file.
        digest = hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()
        name = f"images/{digest[:16]}.png"
        if name not in archive.namelist():
            with archive.open(name, "w") as member:
                Image.fromarray(pixels).save(member, "PNG")
        return name

    worst = {arm: _write_pictures(archive, each) for arm, each in pictures.worst_frames.items()}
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
        _expect(found, "it holds no run")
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
        _expect(meta["format"] == "gpuexp", "its format is not 'gpuexp'")
        version = meta["format_version"]
        _expect(isinstance(version, int) and version > 0, "its format version is not valid")
        if version > FORMAT_VERSION:
            raise FileError(
                f"{self._path} has format version {version}, which is newer than this gpuexp "
                f"reads ({FORMAT_VERSION}); upgrade gpuexp"
            )
        _expect(meta["runs"], "it holds no run")
        return [Entry(each, self._archive, index) for index, each in enumerate(meta["runs"])]

    def check_members(self) -> None:
        for name in self._archive.namelist():
            self._member(name)

    def run(self, entry: Entry) -> Run:
        self._archive = entry.archive
        return self._run(entry.index, copy.deepcopy(entry.meta))

    def _run(self, index: int, meta: dict[str, Any]) -> Run:
        for key, kind in _META_TYPES.items():
            _expect(isinstance(meta[key], kind), f"its {key} is not valid")
        for key in ("scene_notes", "warnings", "omissions"):
            _expect(
                all(isinstance(text, str) for text in meta.get(key, ())), f"its {key} is not valid"
            )
        for size in (meta["size"], *meta.get("resampled_from", {}).values()):
            _expect(_is_size(size), "its size is not valid")
        if settling := meta.get("settling"):
            is_valid = _is_amount(settling["frames"]) and isinstance(settling["growing"], list)
            _expect(is_valid, "its settling is not valid")
        if reference := meta.get("reference"):
            texts = reference["draw"] or "", reference["scene"] or ""
            is_valid = _is_size(reference["size"] or [0, 0]) and _is_amount(reference["non_finite"])
            _expect(
                is_valid and all(type(each) is str for each in texts), "its reference is not valid"
            )
        for arm in [*meta["arms"].values(), *([reference] if reference else [])]:
            _expect(all(isinstance(note, str) for note in arm["notes"]), "a note is not text")
            _expect(
                all(
                    each["name"] and isinstance(each["settings"], dict)
                    for each in arm["techniques"]
                ),
                "a technique is not valid",
            )
        tables = {name: self._table(index, name) for name in COLUMNS}
        arms = set(tables["frames"]["arm"])
        _expect(arms and arms == set(meta["arms"]), "its frames are not those of its arms")
        _check_timing(meta, set(tables["frames"]["trial"]))
        _check_survey(meta.get("survey", {}))
        _check_in_flight(meta.get("in_flight", 1), tables["frames"])
        _expect("tuning" not in meta or tuning.is_valid(meta["tuning"]), "its tuning is not valid")
        if "kernels" in meta:
            _check_kernels(meta["kernels"], list(meta["arms"]))
        outputs = {
            arm: {name: self._array(member) for name, member in members.items()}
            for arm, members in meta.pop("outputs", {}).items()
        }
        _expect(outputs.keys() <= arms, "its outputs are not those of its arms")
        entry = meta.pop("pictures")
        pictures = self._pictures(entry, meta) if entry else None
        return Run(meta, pictures=pictures, outputs=outputs, **tables)

    def _array(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = read_array(self._member(name))
        return self._arrays[name]

    def _table(self, index: int, name: str) -> pd.DataFrame:
        import pyarrow.parquet

        file = pyarrow.parquet.ParquetFile(self._member(f"runs/{index}/{name}.parquet"))
        layout = file.metadata
        stored = sum(layout.row_group(at).total_byte_size for at in range(layout.num_row_groups))
        self._reserve(max(stored, 8 * layout.num_rows * layout.num_columns))
        table: pd.DataFrame = file.read().to_pandas(ignore_metadata=True)
        added = [column for column in _ADDED_COLUMNS.get(name, ()) if column in table]
        for column in (*COLUMNS[name], *added):
            _expect(column in table, f"its {name} table lacks the column {column}")
            numeric = table.empty or pd.api.types.is_numeric_dtype(table[column])
            _expect(numeric or column in _TEXT_COLUMNS, f"{column} of its {name} is not numeric")
        return table

    def _pictures(self, entry: dict[str, Any], meta: dict[str, Any]) -> Pictures:
        keys = [REFERENCE, *meta["arms"]] if meta.get("reference") else list(meta["arms"])
        entry = {"flicker_maps": {}} | entry  # Which older files lack.
        sets = {
            kind: {arm: self._image(entry[kind][arm], mode) for arm in keys if arm in entry[kind]}
            for kind, mode in _PICTURE_SETS.items()
        }
        _expect(keys[0] in sets["images"], "its pictures lack the baseline's or the reference's")
        shapes = {image.shape for image in sets["images"].values()}
        _expect(len(shapes) == 1, "its pictures differ in size")
        box = tuple(entry["close_up_box"]) if entry["close_up_box"] else None
        size = entry.get("size", meta["size"])
        _expect(_is_size(size), "the size of its pictures is not valid")
        worst = {
            arm: self._pictures(each, meta) for arm, each in entry.get("worst_frames", {}).items()
        }
        _expect(all(arm in each.images for arm, each in worst.items()), "it lacks a worst frame")
        clip = self._clip(entry["clip"], keys) if entry.get("clip") else None
        return Pictures(size=tuple(size), close_up_box=box, worst_frames=worst, clip=clip, **sets)

    def _clip(self, entry: dict[str, Any], keys: list[str]) -> Clip:
        members, times = entry["frames"], [float(time) for time in entry["times"]]
        x, y, width, height = map(int, entry["box"])
        strips = {arm: self._image(members[arm], "RGBA") for arm in keys if arm in members}
        shapes = {strip.shape[:2] for strip in strips.values()}
        is_valid = keys[0] in strips and shapes == {(len(times) * height, width)}
        _expect(is_valid, "its clip is not valid")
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


def _check_timing(meta: dict[str, Any], trials: set[int]) -> None:
    """Older files have neither key."""
    _expect(_is_amount(meta.get("duration", 0)), "its duration is not valid")
    revisits = meta.get("revisits")
    _expect(isinstance(revisits, list | None), "its revisits are not valid")
    for each in revisits or ():
        _expect(type(each["trial"]) is int and each["trial"] in trials, "a revisit has no trial")
        _expect(each["ms"].keys() == meta["arms"].keys(), "a revisit is not of its arms")
        times = [time for arm in each["ms"].values() for time in arm.values()]
        _expect(
            all(time is None or _is_amount(time) for time in times), "a revisit's time is not valid"
        )
    counts = Counter(each["trial"] for each in revisits or ())
    _expect(max(counts.values(), default=0) < VISITS_TO_CONFIRM, "a trial has too many revisits")


def _check_survey(survey: dict[str, Any]) -> None:
    for arm in survey.values():
        amounts = [arm["frames"], arm["cycle"]]
        amounts += [each for hitch in arm["hitches"].values() for each in astuple(Hitch(**hitch))]
        is_valid = all(map(_is_amount, amounts)) and type(arm["is_cut_short"]) is bool
        _expect(is_valid, "its survey is not valid")


def _check_in_flight(count: object, frames: pd.DataFrame) -> None:
    _expect(type(count) is int and count > 0, "its in_flight is not valid")
    for column in () if count == 1 else OVERLAPPED_TIMES:
        _expect(column in frames, f"its frames table lacks the column {column}")


def _check_kernels(kernels: dict[str, Any], arms: list[str]) -> None:
    texts = [kernels["cache"], *kernels["arrays"]]
    amounts = []
    for name in ("comparable", "large") if kernels["copy"] else ():
        amounts += [kernels["copy"][name][key] for key in ("bytes", "gb_per_s")]
        _expect(all(amounts) and len(kernels["copy"]) == 2, "its copy rate is not valid")
    _expect(list(kernels["arms"]) == arms, "its kernels are not those of its arms")
    for arm in kernels["arms"].values():
        texts += [*arm["unwritten"]]
        amounts += [arm["repeats"] or 0]
        sizes = [arm[key] for key in ("read_bytes", "written_bytes", "footprint")]
        amounts += [] if sizes == [None] * 3 else sizes
        for output in () if arm["outputs"] is None else arm["outputs"].values():
            texts += [output["hash"] or "", output.get("fault", "")]
            amounts += [output[key] for key in ("nan", "infinite", "size") if "nan" in output]
            amounts += [output["run"]] if output.get("run", TIMED_RUN) != TIMED_RUN else []
            amounts += [] if output["max_error"] in (None, "inf") else [output["max_error"]]
            if output["max_error"] is not None and "fault" not in output:
                amounts += [output["differing"], output["values"]]
    is_valid = all(isinstance(each, str) for each in texts) and all(map(_is_amount, amounts))
    _expect(is_valid, "its kernels are not valid")


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


def _is_size(size: Any) -> bool:
    return [type(side) for side in size] == [int, int]


def _expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
