"""List the adapters, and test the chosen one's timestamps against the wall clock."""

import argparse

from .._engine.drivers.selftest import timestamp_selftest
from .._engine.gpu.device import adapter_info, list_adapters
from .._measure.provenance import versions
from .._report.text import wording
from .terminal import Status, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Set GPUEXP_ADAPTER to choose another adapter."


def execute(arguments: argparse.Namespace) -> Status:
    say(", ".join(f"{name} {version}" for name, version in versions().items()), "")
    adapters = list_adapters()
    for each in adapters:
        kind = "software" if each.software else "hardware"
        say(f"{each.name}\n  {kind}, {each.backend}, {each.driver}")
    chosen = adapter_info()
    say(f"\nUsing {chosen.name} ({chosen.backend}). GPUEXP_ADAPTER chooses another.")
    if chosen.software:
        say(wording.SOFTWARE)
    if not chosen.timestamps:
        say(f"No GPU times: {chosen.timestamp_note}\nCPU and wall times are still measured.")
        return Status.OK

    test = timestamp_selftest()
    cells = [
        [name, wording.number(gpu), wording.number(wall), "yes" if agrees else "NO"]
        for name, gpu, wall, agrees in test[["pass_name", "gpu_ms", "wall_ms", "agrees"]].to_numpy()
    ]
    say("", *wording.aligned(["pass", "timestamps, ms", "wall clock, ms", "agree"], cells))
    if test["agrees"].all():
        say("\nThe timestamps agree with the wall clock.")
        return Status.OK
    say(
        "\nSome timestamps disagree with the wall clock. If that lasts on an idle machine, "
        "trust only wall_ms, sync_ms and cpu_ms on this adapter."
    )
    return Status.FOUND_FAULT
