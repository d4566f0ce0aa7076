"""A plugin whose method never ends."""

import threading

import soilscape


class Stuck(soilscape.Method):
    """Waits for ever."""

    name = "stuck"
    needs_covariates = False

    def fit(self, samples, context):
        threading.Event().wait()


@soilscape.hookimpl
def soilscape_methods():
    return [Stuck]
