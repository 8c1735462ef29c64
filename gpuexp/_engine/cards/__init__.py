"""The 2D engine: card trees into display lists, dynamic buffers and render tasks.

`flatten` builds a scene: it turns a `snapshot` of the tree into tasks and ops, and lays out their
GPU data. `placement` fills that data in, culls against the screen's tiles, and follows edits.
`backend` owns both and the resource cache, and publishes an immutable `DisplayList` for
`tasks`.
"""
