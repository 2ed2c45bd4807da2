"""`porter verify`.

`start` runs in each Python process of the program, which leaves a journal. `operators/` fills that by default, and
`traces/` under `--record` and `--against`. The command reads the journals with `results`, and imports no framework.
"""
