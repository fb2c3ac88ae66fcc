"""What users keep: conversations, shared answers and mutes."""
