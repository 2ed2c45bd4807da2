"""Packages, tools and settings that exist only for CUDA. All of these are reported."""
