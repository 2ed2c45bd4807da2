"""`torch.cuda` and its kin: streams, tensor types, capabilities, and code that knows other vendors."""
