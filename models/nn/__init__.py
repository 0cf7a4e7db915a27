"""Shared network layers, device handling and the training loops."""
