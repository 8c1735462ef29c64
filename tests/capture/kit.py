import gpuexp as gx

QUICK = {"trials": 1, "budget": None, "progress": False}


def profile(target, **options):
    return gx.profile(target, **QUICK | options)


def last_frame(results):
    return results.frames.iloc[-1]


def last_passes(results):
    frame = last_frame(results)
    passes = results.passes
    return passes[(passes.trial == frame.trial) & (passes.frame == frame.frame)]


def notes(results):
    return results.summary()["notes"].iloc[0]
