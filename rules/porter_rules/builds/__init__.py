"""Builds: setup.py, JIT extensions, compile commands, CMake and Makefiles."""
