"""The only importer of wgpu: device, caches, executor, timestamps and readback."""
