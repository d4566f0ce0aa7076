"""The OGC API - Processes service: routes, access, job store and worker."""
