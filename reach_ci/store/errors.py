"""The ways in which the store fails."""

from reach_ci.core.errors import ReachError


class StoreError(ReachError):
    pass


class LockLost(StoreError):
    """This process was out of touch for so long that another one may have taken its work over."""
