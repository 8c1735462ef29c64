"""The largest input that gpuexp takes. Each is checked before the memory is allocated."""

MAX_IMAGE_SIDE = 16_384
MAX_TRIANGLES = 50_000_000
MAX_POINTS = MAX_TRIANGLES // 2  # the vertices of lines too: each is drawn as two triangles
MAX_TEXTURE_BYTES = 8 << 30
MAX_FILE_BYTES = 4 << 30  # the most that a .glb can hold
MAX_GEOMETRY_BYTES = 8 << 30  # vertices, indices and keyframes of one file, unpacked
MAX_OBJECTS = 500_000  # of one file: pygfx has ids for a million in a process
MAX_INSTANCES = 1 << 22  # in a scene, meshes too: their records fill WebGPU's least storage binding
MAX_NODE_DEPTH = 200  # pygfx walks up and down its graph by recursion
