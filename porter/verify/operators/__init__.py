"""Where the operators of a program run, and whether each is right."""
