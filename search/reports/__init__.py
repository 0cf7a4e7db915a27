"""The report writer, and the report components that all searches share."""
