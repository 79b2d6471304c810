"""The two papers' models, each usable as a subtractor of its own."""
