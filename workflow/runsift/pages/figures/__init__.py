"""Static figures. Each is one small panel, so that a page can reflow them to any width."""
