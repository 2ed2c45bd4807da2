"""`torch.optim`: torch's update rules, parameter groups and state keys."""
