"""`porter verify`.

`process` starts in each Python process of the program, and leaves a journal. `operators/` fills that by default, and
`traces/` under `--record` and `--against`. The command reads the journals with `results`, and imports no framework.
"""
