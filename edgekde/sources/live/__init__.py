"""Reading each kind of live camera. This code runs in a worker process."""
