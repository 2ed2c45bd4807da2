"""What Triton code assumes about NVIDIA."""
