"""`torch.nn`: layers with torch's arguments, parameter names, shapes and initial values."""
