"""Device strings, `.cuda()` and `.is_cuda`."""
