"""Policies say how many nodes should run."""

from importlib import import_module

from wattdb_common.errors import InvalidError
from wattdb_common.imports import allow_data_frames
from wattdb_master.energy.policies.base import Decision, Policy, PolicyFactory

__all__ = ["POLICY_NAMES", "Decision", "Policy", "PolicyFactory", "load_policy"]

_BUILT_IN = {
    "adaptive": f"{__name__}.adaptive:Adaptive",
    "static": f"{__name__}.rivals:Static",
    "threshold": f"{__name__}.rivals:Threshold",
    "hpa": f"{__name__}.rivals:Hpa",
    "idle-timeout": f"{__name__}.rivals:IdleTimeout",
}
POLICY_NAMES = tuple(_BUILT_IN)


def load_policy(name: str) -> PolicyFactory:
    """Find a built-in policy by its name, or a user's own by `module:Class`."""
    module, _, class_name = _BUILT_IN.get(name, name).partition(":")
    if not (module and class_name):
        raise InvalidError(
            f"no policy '{name}': give one of {', '.join(POLICY_NAMES)}, or module:Class"
        )
    if name not in _BUILT_IN:
        allow_data_frames()
    try:
        policy: PolicyFactory = getattr(import_module(module), class_name)
        is_policy = isinstance(policy, type) and issubclass(policy, Policy)
        if is_policy:
            policy()
    except Exception as error:
        raise InvalidError(f"cannot load policy '{name}': {error}") from None
    if not is_policy:
        raise InvalidError(f"policy '{name}' must be a subclass of {__name__}.Policy")
    return policy
