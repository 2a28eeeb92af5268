"""One runner for every task, and the queue and workers that carry all long work."""
