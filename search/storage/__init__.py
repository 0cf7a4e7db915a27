"""The search directory: its file names, state, journal, heartbeat and readers."""
