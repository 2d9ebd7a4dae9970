"""The exceptions. Ground that collapses raises none, since that is a result."""


class Error(Exception):
    """Anything that Slipline refuses or cannot do. Its text has the place and the remedy."""


class InputError(Error, ValueError):
    """The deck, the mesh or an argument is wrong."""


class MachineError(Error, RuntimeError):
    """The disk, the memory or the GPU has failed."""


class NoSuchResult(Error, LookupError):
    """A stage, a number or a field was asked for that the results do not have."""
