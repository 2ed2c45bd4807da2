"""The values of a program on one backend, against those on another."""
