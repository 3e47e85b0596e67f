"""The `trader` command. Modules import heavy libraries inside commands, to keep help quick."""
