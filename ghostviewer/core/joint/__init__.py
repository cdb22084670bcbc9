"""The stages of the `joint` method, which `methods/joint.py` strings together."""
