"""The largest card trees that gpuexp takes."""

MAX_DEPTH = 64
MAX_CARDS = 200_000
MAX_LENGTH = 1_000_000  # float32 still resolves an eighth of a pixel here
MAX_BLUR = 256
MAX_SCALE = 1_000
MAX_FONT_SIZE = 2_048
MAX_TEXT_LENGTH = 100_000
MAX_GLYPHS = 4_000_000
MAX_STOPS = 64
MAX_SHADOWS = 16
MAX_CACHE_SIDE = 8_192  # the largest texture that every device has
