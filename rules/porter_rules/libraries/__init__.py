"""CUDA in the rest of torch and around it: settings, the profiler, dispatch keys, variables and libraries."""
