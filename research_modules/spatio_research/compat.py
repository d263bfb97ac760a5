"""Names that release 0.2 wrote into its fits."""

from __future__ import annotations


def kernel_name(stored: str) -> str:
    """Return today's "module:function" for a kernel that a ``kernelcraft`` fit names."""
    return stored.replace(
        "spatio_research.audits.kernels:", "spatio_research.methods.kernelcraft.kernels:"
    )
