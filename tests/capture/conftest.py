import gpuexp as gx

# At import, since pygfx makes its one device in whichever test uses it first.
gx.instrument()
