"""The pages process: typesetting the participant's still screens."""
