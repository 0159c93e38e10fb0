"""Language models: endpoints through DSPy, the local model, recordings, and reading replies."""

import os

# Else DSPy's first call fetches a price list from GitHub.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
