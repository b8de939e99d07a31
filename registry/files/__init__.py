"""Files as people save them, turned into columns of text and values, and back. Nothing here imports Django."""
