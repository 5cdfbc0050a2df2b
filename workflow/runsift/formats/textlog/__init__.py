"""Text logs: what a line is, how lines make events, and which events of a huge log are kept."""
