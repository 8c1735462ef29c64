"""Compiles HLSL, Slang and GLSL to SPIR-V, with the compilers that slangpy ships."""
