"""Digital soil mapping with honest uncertainty: `run` for users, and the names that plugins build on."""

from importlib.metadata import version

from soilscape.core.contracts.context import Context
from soilscape.core.contracts.encoding import Encoding
from soilscape.core.contracts.estimator import EstimatorMethod
from soilscape.core.contracts.fitted import Fitted, Member, WrappingModel
from soilscape.core.contracts.hooks import hookimpl
from soilscape.core.contracts.method import Method, MethodChoice, Model, StoredModel
from soilscape.core.contracts.pattern import PatternMethod, Stack, Units
from soilscape.core.contracts.prediction import Prediction
from soilscape.core.contracts.process import Job, Output, Process
from soilscape.core.contracts.records import FloatArray, IntArray, Record
from soilscape.core.contracts.registry import Registry
from soilscape.core.contracts.samples import Covariate, Places, Samples, Task
from soilscape.core.contracts.source import PointSource
from soilscape.core.errors import InputError, SoilscapeError
from soilscape.core.local import Result, run
from soilscape.core.network.policy import NetworkError
from soilscape.core.network.urls import Url

__version__ = version("soilscape")

__all__ = [
    "Context",
    "Covariate",
    "Encoding",
    "EstimatorMethod",
    "Fitted",
    "FloatArray",
    "InputError",
    "IntArray",
    "Job",
    "Member",
    "Method",
    "MethodChoice",
    "Model",
    "NetworkError",
    "Output",
    "PatternMethod",
    "Places",
    "PointSource",
    "Prediction",
    "Process",
    "Record",
    "Registry",
    "Result",
    "Samples",
    "SoilscapeError",
    "Stack",
    "StoredModel",
    "Task",
    "Units",
    "Url",
    "WrappingModel",
    "hookimpl",
    "run",
]
