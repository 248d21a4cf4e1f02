"""Trains Darknet models with PyTorch. The interface is the command `detector-train`; these modules are private."""
