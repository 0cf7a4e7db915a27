"""Domain types, config parsing, errors and basic file I/O, which every other package uses."""
