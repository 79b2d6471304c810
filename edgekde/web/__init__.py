"""The page on which to see and tune cameras. `server` needs the `web` extra."""
