"""A job's life: the request, the worker, the child process, and what is reported back."""
