"""A preference for nodes that already have the pod's images."""

import numpy as np

from berth.ledger.index.node_table import NodeTable, Scores
from berth.model.tasks import Task

# Total image sizes below _SMALL score 0, and those above _LARGE per container score 1.
_SMALL = 23 * 2**20
_LARGE = 1000 * 2**20


def score(nodes: NodeTable, task: Task) -> Scores | None:
    images = task.constraints.images
    present = [size for image in images if (size := nodes.image_bytes(image)) is not None]
    if not present:
        return None
    result: Scores = np.clip((sum(present) - _SMALL) / (_LARGE * len(images) - _SMALL), 0, 1)
    return result
