"""Valid, believable values for schemas and requests, the same for the same seed."""

from troth._samples.drafts import ANY, BLANK, Draft
from troth._samples.moments import EPOCH, Moment
from troth._samples.requests import body_type, sample_inputs
from troth._samples.sampler import Unsatisfiable, sample

__all__ = [
    "ANY",
    "BLANK",
    "EPOCH",
    "Draft",
    "Moment",
    "Unsatisfiable",
    "body_type",
    "sample",
    "sample_inputs",
]
