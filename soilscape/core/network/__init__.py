"""The one policy for outbound requests: inputs, redirects, next links and callbacks."""
