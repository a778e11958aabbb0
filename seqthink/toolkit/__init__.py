"""What a tool is, and the machinery that runs one: parsing, schemas and the audit trail."""
