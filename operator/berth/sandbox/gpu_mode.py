"""The ways to publish a GPU. It is apart from `gpus` so that the command line loads no client."""

from enum import StrEnum


class Mode(StrEnum):
    WHOLE = "whole"
    SHAREABLE = "shareable"
    MIG = "mig"
