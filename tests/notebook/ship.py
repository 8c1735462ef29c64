"""Run notebooks, and store them with outputs that a visitor can read without running them.

    python -m tests.notebook.ship [NAME ...] [--out FOLDER]

A NAME is the start of a file's name, such as 02. The outputs show the recordings in data/.
"""

import argparse
import base64
import io
import re
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import nbformat
from nbclient.exceptions import CellExecutionError, DeadKernelError
from PIL import Image, ImageChops, ImageStat

from tests.notebook.shipped import NOTEBOOKS, kernel_in_copy, parameters_set, read
from tests.support import ROOT

_PARAMETERS = {"MEASURE": False, "VIEW_SIZE": (1280, 720)}
_WIDEST_JPEG = 1280
_WIDGET = "application/vnd.jupyter.widget-view+json"
_CAPTION = r"<div><strong>.*?</div>"
_ADDRESS = r" at 0x[0-9a-f]+"
_STYLER_ID = r"\bT_[0-9a-f]{5}"


def tidy(notebook):
    """Leave only the outputs that last, and nothing that tells when or where they were made."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for number, cell in enumerate(cells, 1):
        cell.metadata.pop("execution", None)
        cell.execution_count = number
        cell.outputs = [each for each in cell.outputs if _lasts(each)]
        for index, output in enumerate(cell.outputs):
            if "execution_count" in output:
                output.execution_count = number
            data = output.get("data", {})
            if "gx-still" in data.get("text/html", ""):
                # The rest is one frame's times on this machine, which would pass for a recording's.
                data["text/html"] = re.search(_CAPTION, data["text/html"], re.DOTALL)[0]
                data["text/plain"] = data["text/plain"].partition("\n")[0]
            for kind in data.keys() & {"text/html", "text/plain"}:
                for pattern, stable in ((_ADDRESS, ""), (_STYLER_ID, f"T_{number}_{index}")):
                    data[kind] = re.sub(pattern, stable, data[kind])
            if "image/png" in data:
                kind, encoded = _smallest(base64.b64decode(data.pop("image/png")))
                data[kind] = base64.b64encode(encoded).decode()
                if "image/png" in output.metadata:
                    output.metadata[kind] = output.metadata.pop("image/png")
    notebook.metadata = nbformat.from_dict(
        {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    )


def _lasts(output):
    data = output.get("data", {})
    is_greeting = "Available devices" in data.get("text/html", "")  # fastplotlib's
    return output.get("name") != "stderr" and _WIDGET not in data and not is_greeting


def _smallest(png):
    """A palette suits a chart, and JPEG a rendered picture."""
    image = Image.open(io.BytesIO(png)).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    palette, jpeg = io.BytesIO(), io.BytesIO()
    # Median cut spends the palette on the large flat areas, and so keeps white white.
    quantized = image.quantize(256, dither=Image.Dither.NONE)
    quantized.save(palette, "PNG", optimize=True)
    error = ImageStat.Stat(ImageChops.difference(image, quantized.convert("RGB"))).mean
    image.thumbnail((_WIDEST_JPEG, image.height), Image.Resampling.LANCZOS)
    image.save(jpeg, "JPEG", quality=76, optimize=True)
    is_flat = palette.tell() < 1.5 * jpeg.tell() and max(error) < 0.3
    return ("image/png", palette.getvalue()) if is_flat else ("image/jpeg", jpeg.getvalue())


def ship(name, out):
    """Whether it was stored. A notebook that fails is left as it was."""
    notebook, began = read(name), perf_counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        kernel_in_copy(Path(folder), TQDM_DISABLE="1") as run,
        parameters_set(notebook, _PARAMETERS),
    ):
        try:
            run(notebook)
        except (CellExecutionError, DeadKernelError) as error:
            print(f"{name} FAILED: {error}", flush=True)
            return False
    tidy(notebook)
    nbformat.validate(notebook)
    text = nbformat.writes(notebook) + "\n"
    for path in (folder, str(ROOT), sys.prefix, f"{Path.home()}/."):
        if path in text:
            print(f"{name} FAILED: an output names {path}", flush=True)
            return False
    out.mkdir(parents=True, exist_ok=True)
    size = (out / name).write_bytes(text.encode())
    print(f"{name}: {size / 1e3:.0f} kB, in {perf_counter() - began:.0f} s", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--out", type=Path, default=ROOT / "notebooks", metavar="FOLDER")
    arguments = parser.parse_args()
    starts = tuple(arguments.names) or ("",)
    for start in starts:
        if not any(name.startswith(start) for name in NOTEBOOKS):
            parser.error(f"no notebook starts with {start!r}: {', '.join(NOTEBOOKS)}")
    names = [name for name in NOTEBOOKS if name.startswith(starts)]
    failed = [name for name in names if not ship(name, arguments.out)]
    return f"Not stored: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
