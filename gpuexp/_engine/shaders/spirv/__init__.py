"""Writes SPIR-V as WGSL, so that a compiled shader is linked, bound and run as any other.

Neither ready-made route runs what engines write. Slang's own WGSL output refuses `InterlockedAdd`
on a plain buffer, `RWBuffer` and several wave operations. wgpu's SPIR-V reader refuses Direct3D's
buffer layouts, `RWTexture2D`, `RWBuffer`, `InterlockedCompareExchange` and `WaveIsFirstLane`. A
SPIR-V module could not be called from WGSL either, as a shading rate's kernels call a Shadertoy.
"""
