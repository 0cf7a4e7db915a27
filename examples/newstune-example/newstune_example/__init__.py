"""An example of each kind of plugin. Each has its own module, which is imported only if used."""
