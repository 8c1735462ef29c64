"""List the adapters, and test the chosen one's timestamps against the wall clock."""

import argparse

from .._charts import wording
from .._gpu.device import adapter_info, list_adapters
from .._measure.provenance import versions
from .._measure.selftest import timestamp_selftest
from .status import Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Set GPUEXP_ADAPTER to choose another adapter."


def execute(arguments: argparse.Namespace) -> Status:
    print(", ".join(f"{name} {version}" for name, version in versions().items()), end="\n\n")
    adapters = list_adapters()
    for each in adapters:
        kind = "software" if each.software else "hardware"
        print(f"{each.name}\n  {kind}, {each.backend}, {each.driver}", flush=True)
    chosen = adapter_info()
    print(f"\nUsing {chosen.name} ({chosen.backend}). GPUEXP_ADAPTER chooses another.")
    if chosen.software:
        print(wording.SOFTWARE)
    if not chosen.timestamps:
        print(f"No GPU times: {chosen.timestamp_note}\nCPU and wall times are still measured.")
        return Status.OK

    test = timestamp_selftest()
    cells = [
        [name, wording.number(gpu), wording.number(wall), "yes" if agrees else "NO"]
        for name, gpu, wall, agrees in test[["pass_name", "gpu_ms", "wall_ms", "agrees"]].to_numpy()
    ]
    print(
        "", *wording.aligned(["pass", "timestamps, ms", "wall clock, ms", "agree"], cells), sep="\n"
    )
    if test["agrees"].all():
        print("\nThe timestamps agree with the wall clock.")
        return Status.OK
    print(
        "\nSome timestamps disagree with the wall clock. If that lasts on an idle machine, "
        "trust only wall_ms, sync_ms and cpu_ms on this adapter."
    )
    return Status.FOUND_FAULT
