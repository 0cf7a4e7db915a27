"""The verdict, overview, tables and plots of a weight search."""
