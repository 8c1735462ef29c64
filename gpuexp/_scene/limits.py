"""The largest input that gpuexp takes. Each is checked before the memory is allocated."""

MAX_IMAGE_SIDE = 16_384
MAX_TRIANGLES = 50_000_000
MAX_TEXTURE_BYTES = 8 << 30
