"""Whether `diagnose` finds planted bottlenecks, how good its advice is, and how soon it answers.

python -m tests.benchmarks.diagnose search advice judged [--models FOLDER] [--out FILE]

`search` times sets of techniques on each scene, and `advice` races the best of those against
what `diagnose` recommends. `judged` and `practice` are the planted cases. A word such as
`advice:city` or `judged:wgpu` takes only the names that begin so. Each finding is a line of JSON in
`--out`, from which a later command goes on. It needs Linux or macOS.
"""

import argparse
import contextlib
import itertools
import json
import math
import multiprocessing
import os
import random
import statistics
import time
import traceback
import warnings
from functools import partial
from pathlib import Path

import gpuexp as gx
from gpuexp._cli.parsing import parse_size, parse_techniques
from gpuexp._measure.diagnose.diagnoser import Diagnoser
from tests.reference import image_error

from .kit import report, timed_stages
from .planted import judged, practice
from .turns import clock, lock, share_the_gpu, turn

MAX_FLIP = 0.01
LONG = ("text", "fixes", "adapter", "stages", "ranked")  # These are only in the file.
SAVINGS = ["Batching()", "TaskAtlas()", "UniformDedup(packed=True)", "Bundles()"]
CHOICES = [
    ["ComputeRaster()", "VisibilityBuffer()", "Forward()"],
    ["Culling()", "Culling(occlusion=False)"],
    ["Lod()"],
    ["ShadowCache()"],
    ["ClusteredLights()"],
    ["ShadingRate('4x4')", "ShadingRate('2x2')", "ShadingRate('2x2', passes=('lighting',))"],
    ["TemporalAA(0.5)"],
]
FINALISTS, SETS_A_TURN = 4, 8


def scenes(arguments):
    load = arguments.load
    made = {
        "city": partial(gx.scenes.city, round(10_000 * load)),
        "night": partial(gx.scenes.city, round(10_000 * load), night=True),
        "drive": gx.scenes.drive,
        "forest": partial(gx.scenes.forest, round(arguments.forest * load)),
        "cards": gx.scenes.cards,
        "panels": partial(gx.scenes.panels, round(200 * load)),
        "triangles": partial(gx.scenes.triangles, height=arguments.size[1]),
    }
    files = sorted(Path(arguments.models).glob("*/*.gl[bt]*")) if arguments.models else []
    return made | {path.parent.name: partial(gx.load, path) for path in files}


def planted(make, arguments):
    """The fixes come after the bound and the costs, and are tried only with `--whole`."""
    case = make(arguments.size, arguments.load)
    is_whole = any(make.__name__.startswith(each) for each in arguments.whole)
    size = {"size": arguments.size} if isinstance(case.target, gx.Scene) else {}
    found, facts = diagnosed(case.target, () if is_whole else (" to try ", "to confirm"), **size)
    first = found.costs.query("kind == @case.kind").name.head(1).tolist()
    is_first = any("planted" in name for name in first) if case.kind else None
    return facts | {"planted": case.bound, "kind": case.kind, "is_first": is_first}


def diagnosed(target, stops=(), **options):
    """It is interrupted at the first status that has one of the `stops`."""
    began = clock()
    with timed_stages(Diagnoser, stops) as stages:
        found = gx.diagnose(target, progress=False, **options)
    lock.hold(False)
    text, meta = str(found), found.meta
    seconds = clock() - began
    return found, {
        "seconds": seconds,
        "stages": {name: round(each, 2) for name, each in stages.items()},
        "is_whole": meta["stopped"] != "interrupted",
        "frame_ms": meta["diagnosis"]["frame_ms"],
        "bound": found.bound,
        "adapter": meta["adapter"],
        "text": text,
        "fixes": found.fixes.round(3).to_csv(index=False),
    }


class Bench:
    """Times and checks sets of techniques with nothing of `diagnose`'s."""

    def __init__(self, scene, size):
        self.scene, self._size = scene, size
        self.time, self._flips = 0.3 * scene.duration, {}
        self.plain = self.renderer([])
        self._picture = self.plain.image()

    def renderer(self, techniques):
        renderer = gx.Renderer(self.scene, techniques, size=self._size)
        renderer.draw(self.time)
        return renderer

    def is_near(self, image):
        """Whether a picture is within the bound, by the code of FLIP's authors."""
        if (key := hash(image.tobytes())) not in self._flips:
            self._flips[key] = image_error(self._picture, image).flip
        return self._flips[key] <= MAX_FLIP

    def time_sets(self, sets, times):
        """Add to `times` the least of a few frames of each, or of fewer if it is far behind."""
        renderers = {}
        for names in sets:
            with contextlib.suppress(gx.Error):  # Two of them may conflict.
                renderers[names] = self.renderer(techniques_of(names))
        with turn():
            for names, renderer in renderers.items():
                best, ms = min(times.values(), default=math.inf), math.inf
                for frame, behind in enumerate((2, 1.3, 1.3, 1.3), 1):
                    ms = min(ms, renderer.draw(self.time + frame / 60)["wall_ms"])
                    if ms > behind * best:
                        break
                times[names] = ms
        for renderer in renderers.values():
            renderer.close()

    def race(self, renderers, seconds, least=4):
        """Return each one's median time over the first's, in shuffled rounds."""
        rounds = []
        with turn():
            until = time.perf_counter() + seconds
            while len(rounds) < least or time.perf_counter() < until:
                at, times = random.uniform(0, self.scene.duration), {}
                for renderer in random.sample(renderers, len(renderers)):
                    frames = [renderer.draw(at + frame / 60)["wall_ms"] for frame in range(3)]
                    times[renderer] = statistics.fmean(frames[1:])
                rounds.append([times[each] / times[renderers[0]] for each in renderers])
        return [statistics.median(each) for each in zip(*rounds, strict=True)]


def techniques_of(names):
    return parse_techniques(", ".join(names))


def reach_of(node):
    return getattr(node, "distance", 0)


def savings_for(bench):
    passes = bench.plain.frame.pass_names
    lacking = ["Batching()"] * ("gbuffer" not in passes) + ["TaskAtlas()"] * ("cards" not in passes)
    return [name for name in SAVINGS if name not in lacking]


def search(make, arguments):
    """Rank every set of the `CHOICES` that apply and are within the bound by themselves.

    Each has all the `SAVINGS`, which only spare calls.
    """
    bench = Bench(make(), arguments.size)
    savings = savings_for(bench)

    def applies(name):
        if name == "ClusteredLights()" and not any(map(reach_of, bench.scene.root.iter())):
            return False
        try:
            with bench.renderer(techniques_of([*savings, name])) as renderer:
                if f"{name.partition('(')[0]} does not apply" in " ".join(renderer.frame.notes):
                    return False
                return not name.startswith(("Shading", "Temporal")) or bench.is_near(
                    renderer.image()
                )
        except gx.Error:
            return False

    shared = bench.renderer(techniques_of(savings))  # It keeps what the others share on the GPU.
    has_meshes = "Batching()" in savings
    choices = [[None, *filter(applies, each)] for each in CHOICES if has_meshes]
    sets = [(*savings, *filter(None, each)) for each in itertools.product(*choices)]
    times = {}
    for start in range(0, len(sets), SETS_A_TURN):
        bench.time_sets(sets[start : start + SETS_A_TURN], times)
    ranked = sorted(times, key=times.get)
    near = (x for x in ranked if bench.is_near(bench.renderer(techniques_of(x)).image()))
    finalists = list(itertools.islice(near, FINALISTS))
    shared.close()
    text = "\n".join(f"{times[x]:8.3f} {', '.join(x)}" for x in ranked[:12])
    return {"ranked": finalists, "sets": len(sets), "text": text}


def advice(make, arguments, ranked):
    scene = make()
    with turn():  # For all of it, as other processes' frames would slow its setting up.
        found, facts = diagnosed(scene, size=arguments.size)
        bench = Bench(scene, arguments.size)
        advised = bench.renderer(found.techniques)
        facts["advice"] = [type(each).__name__ for each in found.techniques]
        picture = advised.image()
        facts["over_none"] = (
            bench.race([advised, bench.plain], 0.15, 2)[1] if found.techniques else 1
        )
        if ranked:
            # The best is chosen in one race and measured in another, so luck gives it nothing.
            best = best_of(bench, [*map(techniques_of, ranked)], found.techniques)
            facts["of_best"] = bench.race([advised, best], 0.5)[1]
            facts["best"] = [type(each).__name__ for each in best.techniques]
    return facts | {"is_near": bool(bench.is_near(picture))}


def best_of(bench, ranked, advised):
    """Race the search's first few, and then the winner with each subset of the savings.

    The advice's own choices run too, in case noise has put them lower in the search.
    """
    savings = techniques_of(savings_for(bench))
    kinds = tuple(map(type, techniques_of(SAVINGS)))

    def choices_in(techniques):
        return tuple(each for each in techniques if not isinstance(each, kinds))

    def fastest(sets):
        renderers = [bench.renderer(each) for each in sets]
        times = bench.race(renderers, 0.08 * len(sets))
        return renderers[times.index(min(times))]

    choices = {frozenset(x): x for x in map(choices_in, [*ranked, advised])}.values()
    winner = choices_in(fastest([[*savings, *x] for x in choices]).techniques)
    counts = range(len(savings) + 1)
    return fastest([[*x, *winner] for n in counts for x in itertools.combinations(savings, n)])


def work(job):
    kind, name, run, arguments = job
    if time.time() > arguments.until:
        return None
    warnings.simplefilter("ignore")
    os.environ["RENDERCANVAS_BACKEND"] = "offscreen"  # For fastplotlib.
    if kind != "search":  # As on a first use, the driver has compiled nothing.
        os.environ.update({"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"})
    gx.instrument()
    share_the_gpu()
    try:
        facts = run(arguments)
    except Exception:
        facts = {"error": traceback.format_exc()}
    lock.hold(False)
    return {"job": kind, "name": name, "held": lock.held, **facts}


def jobs(word, arguments):
    kind, _, starts = word.partition(":")
    if kind in ("judged", "practice"):
        cases = {"judged": judged, "practice": practice}[kind].CASES
        runs = {each.__name__: partial(planted, each) for each in cases}
    elif kind == "search":
        runs = {name: partial(search, make) for name, make in scenes(arguments).items()}
    else:
        ranked = {row["name"]: row.get("ranked", []) for row in read(arguments.out, "search")}
        runs = {
            name: partial(advice, make, ranked=ranked.get(name, []))
            for name, make in scenes(arguments).items()
        }
    names = [name for start in starts.split(",") for name in runs if name.startswith(start)]
    return [(kind, name, runs[name], arguments) for name in dict.fromkeys(names)]


def read(path, *kinds):
    rows = map(json.loads, path.read_text("utf-8").splitlines()) if path.exists() else ()
    return list({(x["job"], x["name"]): x for x in rows if x["job"] in kinds}.values())


def summarise(path, count):
    """Report the targets. Any of the `count` scenes that failed or was left out is a miss."""
    if rows := read(path, "judged"):
        right = sum(row.get("bound") == row.get("planted", "") for row in rows)
        report(f"the right bound in {right} of {len(rows)}", len(rows) == 20 and right >= 19)
        firsts = [row.get("is_first", False) for row in rows if row.get("kind", True)]
        report(f"the culprit first of its kind in {sum(firsts)} of {len(firsts)}", all(firsts))
    if rows := [row for row in read(path, "advice") if "of_best" in row]:
        shares = sorted(row["of_best"] for row in rows)
        met = sum(each >= 0.9 for each in shares)
        claim = f"90% of the best set's speed in {met} of {count}; the least is {shares[0]:.0%}"
        report(claim, met == count)
        least = min(row["over_none"] for row in rows)
        report(f"at least {least:.2f} times as fast as no technique", least >= 1)
        near = sum(row["is_near"] for row in rows)
        report(f"the advice's picture is within the bound in {near}", near == len(rows))
    rows = read(path, "advice", "judged", "practice")
    if times := [x["seconds"] for x in rows if x.get("is_whole") and x["frame_ms"] <= 30]:
        claim = (
            f"{len(times)} frames of up to 30 ms answered in {min(times):.1f} to {max(times):.1f} s"
        )
        report(claim, max(times) <= 20)


def brief(value):
    return f"{value:.3g}" if isinstance(value, float) else value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("words", nargs="*")
    add("--models", help="a folder with a folder for each model")
    add("--out", type=Path, default=Path("out/diagnose.jsonl"))
    add("--size", type=parse_size, default=(1920, 1080))
    add("--load", type=float, default=1, help="scales the counts of objects, triangles and bytes")
    add("--forest", type=int, default=1_000_000, help="its instances")
    add("--whole", nargs="*", default=[], help="the planted cases whose fixes are tried too")
    add("--processes", type=int, default=1)
    add("--seconds", type=float, default=1e9, help="after which no case is begun")
    arguments = parser.parse_args()
    arguments.until = time.time() + arguments.seconds
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    # Each case has a new process, with no shader compiled. The advice waits for the searches.
    with multiprocessing.get_context("spawn").Pool(arguments.processes, maxtasksperchild=1) as pool:
        for _, words in itertools.groupby(arguments.words, lambda x: x.startswith("search")):
            listed = [job for word in words for job in jobs(word, arguments)]
            for row in filter(None, pool.imap_unordered(work, listed)):
                with arguments.out.open("a", encoding="utf-8") as file:
                    print(json.dumps(row), file=file)
                print(*(f"{key}={brief(each)}" for key, each in row.items() if key not in LONG))
    summarise(arguments.out, len(scenes(arguments)))


if __name__ == "__main__":
    main()
