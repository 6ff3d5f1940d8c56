"""Readers of GLSL, HLSL and WGSL, with the preprocessor and the parsing that they share."""
