"""What a participant goes through, page by page and trial by trial."""
