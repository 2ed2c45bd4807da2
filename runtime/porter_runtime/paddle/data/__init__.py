"""`torch.utils.data`. For one seed it gives the batches that torch gives."""
