"""A forecast of the next return from any columns, as large as the evidence for it and no larger."""

from goldenv.learners.edge.fitting import fit_edge
from goldenv.learners.edge.model import Edge

__all__ = ["Edge", "fit_edge"]
