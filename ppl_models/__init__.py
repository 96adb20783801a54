"""The models in PyMC. Each model's `build` returns an ordinary `pm.Model`; `inference.infer` fits one quickly."""

from ppl_models.compile_cache import ensure_writable

ensure_writable()
