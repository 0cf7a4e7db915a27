"""The `transformers` encoder: frozen layers, the cache of their output, and trainable layers."""
