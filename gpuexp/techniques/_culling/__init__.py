"""Frustum and occlusion culling on the GPU."""
