"""How near the tuner's choice of candidates comes to the best, beside Optuna's TPE and chance.

    python -m tests.benchmarks.samplers

It needs `pip install optuna`. Each workload's whole grid is drawn once. A point's cost is the work
that its shader counted, and its error is the mean difference from the picture of the finest
settings. The searches are then replayed on those tables, with noise on each cost. Regret is how
much more the best point tried so far costs than the best of the grid, both within the bound.
"""

import argparse
import itertools
import math

import numpy as np
import optuna
from scipy import stats

import gpuexp as gx
from gpuexp._measure.tune.proposals import Proposals
from gpuexp._measure.tune.space import SearchSpace

SIDE = 24
COUNTS = (12, 24, 48)
NOISE = 0.03
SHARES_WITHIN_BOUND = (0.1, 0.25, 0.5)  # The seeds take them in turn.

MAIN = """
@group(0) @binding(0) var<storage, read_write> pixels: array<vec2f>;
@group(0) @binding(1) var<uniform> params: Params;
var<private> work = 0.0;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    let uv = (vec2f(vec2u(id.x % SIDEu, id.x / SIDEu)) + 0.5) / SIDE.0 * 2.0 - 1.0;
    let color = trace(normalize(vec3f(uv, 1.6)));
    pixels[id.x] = vec2f(color, work);
}""".replace("SIDE", str(SIDE))

CLOUDS = """
fn density(at: vec3f) -> f32 {
    var p = at;
    var sum = 1.0 - length(at - vec3f(0, 0, 2.5)) * 0.7;
    for (var octave = 0.0; octave < params.octaves; octave += 1.0) {
        work += 1.0;
        sum += dot(sin(p * 2.0), cos(p.yzx * 2.3)) * 0.3 * exp2(-octave);
        p = p.zxy * 2.03 + 1.7;
    }
    return max(sum, 0.0) * 2.5;
}
fn trace(ray: vec3f) -> f32 {
    var clear = 1.0;
    var color = 0.0;
    for (var i = 0.5; i < params.steps && clear > params.cutoff; i += 1.0) {
        let p = ray * (0.8 + 3.4 * i / params.steps);
        let taken = 1.0 - exp(-density(p) * 3.4 / params.steps);
        var depth = 0.0;
        for (var j = 0.5; j < params.light_steps && taken > 0.0; j += 1.0) {
            depth += density(p + vec3f(0.9, 0.9, -0.4) * j / params.light_steps);
        }
        color += clear * taken * exp(-depth / params.light_steps);
        clear *= 1.0 - taken;
    }
    return color + 0.2 * clear;
}"""

SOLIDS = """
fn field(p: vec3f) -> f32 {
    work += 1.0;
    let q = vec3f(fract(p.x * 0.5) * 2.0 - 1.0, p.y + 0.5, fract(p.z * 0.5) * 2.0 - 1.0);
    return min(p.y + 1.0, min(length(q) - 0.45, length(vec2f(length(q.xz) - 0.7, q.y)) - 0.1));
}
fn trace(ray: vec3f) -> f32 {
    var t = 0.1;
    var d = 1.0;
    for (var i = 0.0; i < params.steps && t < 12.0; i += 1.0) {
        d = field(ray * t);
        if abs(d) < params.epsilon * t { break; }
        t += d * params.stride;
    }
    if t >= 12.0 { return 0.6; }
    let p = ray * t;
    let e = vec2f(0.02, 0.0);
    var behind = vec3f(d);
    if params.central > 0.0 {
        behind = vec3f(field(p - e.xyy), field(p - e.yxy), field(p - e.yyx));
    }
    let slope = vec3f(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - behind;
    let normal = slope / max(length(slope), 1e-9);
    let sun = normalize(vec3f(0.6, 0.5, -0.4));
    var lit = 1.0;
    var s = 0.08;
    for (var i = 0.0; i < params.shadow_steps && lit > 0.0 && s < 4.0; i += 1.0) {
        let gap = field(p + normal * 0.02 + sun * s);
        lit = min(lit, 8.0 * gap / s);
        s += gap;
    }
    return 0.1 + max(dot(normal, sun), 0.0) * max(lit, 0.0);
}"""

# The shader, the grid, and the finest settings.
WORKLOADS = {
    "clouds": (
        CLOUDS,
        {
            "steps": [4, 6, 8, 11, 15, 20, 26, 34, 48],
            "light_steps": [1, 2, 3, 4, 6, 8],
            "octaves": [1, 2, 3, 4, 5],
            "cutoff": [0, 0.02, 0.08, 0.2],
        },
        {"steps": 128, "light_steps": 16, "octaves": 6, "cutoff": 0},
    ),
    "solids": (
        SOLIDS,
        {
            "steps": [8, 12, 18, 27, 40, 64],
            "epsilon": [0.0003, 0.001, 0.003, 0.01, 0.03],
            "stride": [0.7, 0.85, 1, 1.15, 1.3, 1.5],
            "shadow_steps": [2, 4, 8, 16],
            "central": [False, True],
        },
        {"steps": 512, "epsilon": 1e-4, "stride": 0.5, "shadow_steps": 64, "central": True},
    ),
}


def measured(wgsl, space, finest):
    """Return the cost and the error of every point."""
    members = ", ".join(f"{name}: f32" for name in finest)
    code = f"struct Params {{ {members} }}" + wgsl + MAIN
    with gx.Renderer(gx.Arrays(pixels=np.zeros((SIDE**2, 2), "f4"))) as renderer:

        def drawn(values):
            params = {name: float(value) for name, value in values.items()}
            renderer.techniques = [
                gx.Compute("trace", code, threads=SIDE**2, bind={"params": params})
            ]
            renderer.draw()
            return renderer.read("pixels").T

        reference, table = drawn(finest)[0], {}
        for point in itertools.product(*(range(len(axis.values)) for axis in space.axes)):
            color, work = drawn(space.values(point))
            table[point] = float(work.sum()), float(np.abs(color - reference).mean())
    return table


class Chance(Proposals):
    def _choose(self, leader):
        return self._anywhere()


class Tpe(Proposals):
    """It has the same first points as the others, and likewise never tries a point twice."""

    def __init__(self, space, seed):
        super().__init__(space, seed)
        kinds = optuna.distributions
        self.kinds = {
            axis.name: kinds.IntDistribution(0, len(axis.values) - 1)
            if axis.is_ordered
            else kinds.CategoricalDistribution(range(len(axis.values)))
            for axis in space.axes
        }
        sampler = optuna.samplers.TPESampler(n_startup_trials=1, multivariate=True, seed=seed)
        self.study = optuna.create_study(sampler=sampler)

    def _choose(self, leader):
        trial = self.study.ask(self.kinds)
        self.study.tell(trial, state=optuna.trial.TrialState.FAIL)  # A neighbour may stand in.
        return tuple(trial.params[name] for name in self.kinds)

    def tell(self, point, speedup, violation):
        trial = optuna.trial.create_trial(
            params=dict(zip(self.kinds, point, strict=True)),
            distributions=self.kinds,
            value=-math.log(speedup or 1),
            constraints={"bounds": violation},
        )
        self.study.add_trial(trial)


def regrets(sampler, space, table, seed):
    """Return the logarithm of the regret after each of `COUNTS` candidates."""
    costs, errors = np.array(list(table.values())).T
    bound = np.quantile(errors, SHARES_WITHIN_BOUND[seed % len(SHARES_WITHIN_BOUND)])
    proposals, noise = sampler(space, seed), np.random.default_rng(seed)
    timed, missed, found, leader = {}, {}, [], None
    for count in range(1, max(COUNTS) + 1):
        cost, error = table[point := proposals.propose(leader)]
        if error <= bound:  # As in the tuner, only these are timed.
            timed[point] = costs.max() / cost * noise.lognormal(0, NOISE)
        missed[point] = math.log(error / bound)
        proposals.tell(point, timed.get(point), missed[point])
        leader = max(timed, key=timed.get) if timed else min(missed, key=missed.get)
        if count in COUNTS:
            chosen = table[leader][0] if timed else costs.max()
            found.append(math.log(chosen / costs[errors <= bound].min()))
    return found


def with_interval(logs):
    mean, half = logs.mean(), stats.sem(logs) * stats.t.ppf(0.975, len(logs) - 1)
    return "{:+.1%} ({:+.1%} to {:+.1%})".format(*np.expm1([mean, mean - half, mean + half]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=30)
    seeds = range(parser.parse_args().seeds)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print(gx.adapter_info().name)
    for name, (wgsl, over, finest) in WORKLOADS.items():
        table = measured(wgsl, space := SearchSpace(over), finest)
        print(f"\n{name}, {len(table)} points. Regret and its 95% interval after {COUNTS} of them:")
        found = {
            label: np.array([regrets(sampler, space, table, seed) for seed in seeds])
            for label, sampler in {"gpuexp": Proposals, "TPE": Tpe, "chance": Chance}.items()
        }
        found["TPE over gpuexp"] = found["TPE"] - found["gpuexp"]
        for label, logs in found.items():
            print(f"{label:16}", *(f"{with_interval(each):32}" for each in logs.T), flush=True)


if __name__ == "__main__":
    main()
