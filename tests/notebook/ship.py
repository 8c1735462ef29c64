"""Run notebooks, and store them with outputs that a visitor can read without running them.

    python -m tests.notebook.ship [NAME ...] [--out FOLDER]

A NAME is the start of a file's name, such as 02. Run it on an idle machine, after recording data/.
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
from PIL import Image

from tests.notebook.shipped import NOTEBOOKS, kernel_in_copy, read
from tests.support import ROOT

_WIDGET = "application/vnd.jupyter.widget-view+json"
_CHANGES_EACH_RUN = [
    (r' class="gx-still-[^"]*"', ""),  # For the live viewport that showed the still.
    (r" at 0x[0-9a-f]+", ""),
]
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
            for kind in data.keys() & {"text/html", "text/plain"}:
                for pattern, stable in (*_CHANGES_EACH_RUN, (_STYLER_ID, f"T_{number}_{index}")):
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
    return output.get("name") != "stderr" and _WIDGET not in output.get("data", ())


def _smallest(png):
    """A palette suits a chart, and JPEG a rendered picture."""
    image = Image.open(io.BytesIO(png)).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    palette, jpeg = io.BytesIO(), io.BytesIO()
    # Median cut spends the palette on the large flat areas, and so keeps white white.
    image.quantize(256, dither=Image.Dither.NONE).save(palette, "PNG", optimize=True)
    image.save(jpeg, "JPEG", quality=85, subsampling=0, optimize=True)
    is_flat = palette.tell() < 0.75 * jpeg.tell()
    return ("image/png", palette.getvalue()) if is_flat else ("image/jpeg", jpeg.getvalue())


def ship(name, out):
    """Whether it was stored. A notebook that fails is left as it was."""
    notebook, began = read(name), perf_counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        kernel_in_copy(Path(folder), TQDM_DISABLE="1") as run,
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
