"""Standing maps: saved requests that run again on a schedule, each time as an ordinary job."""
