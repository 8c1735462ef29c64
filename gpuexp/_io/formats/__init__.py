"""Parsers of OBJ, STL and PLY files, each from bytes to `Surface`s.

No library serves. trimesh counts OBJ's relative indices from the end of the file, skips faulty
lines in silence, and cannot read a binary PLY file whose faces differ in size.
"""
