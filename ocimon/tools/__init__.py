"""The typed queries that pages, chat, the command line and other agents all share."""
