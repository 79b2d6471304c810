"""The broker's side of the daemon: topics, payloads, discovery and delivery."""
