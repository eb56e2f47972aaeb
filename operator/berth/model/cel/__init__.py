"""CEL selectors of DRA devices. No other package knows which library evaluates them."""

from berth.model.cel.programs import evaluate

__all__ = ["evaluate"]
