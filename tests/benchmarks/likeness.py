"""How far each real model's picture is from pygfx's, and what batching does to it.

python -m tests.benchmarks.likeness
"""

import warnings

import gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info
from tests.reference import covered_flip, model_for_both, pygfx_image
from tests.stage import drawn
from tests.support import model_files, share_differing

SIZE, TIME = (640, 480), 0.4


def main():
    warnings.simplefilter("ignore")
    print(f"{adapter_info().name}, {SIZE[0]}x{SIZE[1]}, at {TIME} s of each animation")
    print("Mean FLIP against pygfx over the covered pixels, and then what Batching() changes")
    print(f"{'':28}{'FLIP':>6}{'G-buffer draws':>16}{'pixels that differ':>20}")
    for path in model_files():
        scene = model_for_both(path)
        plain, before, _ = drawn(scene, [], SIZE, TIME)
        batched, after, _ = drawn(scene, [gx.Batching()], SIZE, TIME)
        flip = covered_flip(pygfx_image(scene, SIZE, TIME), plain)
        draws = f"{before['gbuffer']} to {after['gbuffer']}"
        print(f"{path.parent.name:28}{flip:6.3f}{draws:>16}{share_differing(plain, batched):20.3%}")


if __name__ == "__main__":
    main()
