"""What `porter verify` finds as a program runs. These rules read no file: each words one kind of observation."""

from porter.rule import OBSERVED

LANGUAGES = (OBSERVED,)
