from tests.core.monitoring.fixtures import fetch, network, site  # noqa: F401
