"""Importing the SDK, which is most of the server's start-up."""

import gc
from importlib import import_module


def load_quickly() -> None:
    """For a process that only serves: it changes how pydantic treats the models defined next."""
    from pydantic import BaseModel

    # The SDK defines hundreds of models and a server uses a dozen. Build each on first use.
    BaseModel.model_config["defer_build"] = True
    gc.disable()
    try:
        import_module("mcp.server")
    finally:
        del BaseModel.model_config["defer_build"]
        gc.freeze()  # nothing imported is garbage, so no later collection need walk it
        gc.enable()
