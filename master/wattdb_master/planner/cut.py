"""Cut a distributed tree at its exchanges."""

import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from wattdb_common.errors import LimitError
from wattdb_master.planner import tree
from wattdb_master.planner.tree import Operator, Site

FRAGMENTS_MAX = 500
"""Each takes a thread on its nodes, and another for each node that reads it."""


@dataclass(eq=False)
class Fragment:
    top: Operator
    site: Site
    alone: bool
    """It runs on its site's first node only."""
    exchange: tree.Exchange | None = None
    """Where its rows go. With none it is the root, or a CTE that stays on each of its nodes."""
    number: int = 0
    form: str = field(default_factory=lambda: uuid.uuid4().hex)
    inputs: dict[Operator, Fragment] = field(default_factory=dict)
    """By the exchange or CTE that stands for each in this fragment."""
    readers: dict[Fragment, bool] = field(default_factory=dict)
    """Whether each may scan its rows more than once."""
    ctes: list[tree.Shared] = field(default_factory=list)
    """Those that no other fragment reads, each before its readers."""


def cut(root: Operator, site: Site) -> list[Fragment]:
    """Each fragment comes after those that it reads, so the root is last."""
    spread = _master_can_gather(root, site)
    root = root.input if spread else root
    fragments = [Fragment(root, site, alone=not spread)]
    reads: dict[Operator, Counter[Fragment]] = defaultdict(Counter, {root: Counter(fragments)})
    for operator in reversed(list(tree.operators(root))):
        readers = reads[operator]
        reader = next(iter(readers))
        if isinstance(operator, tree.Shared) and len(readers) == 1:
            reader.ctes.insert(0, operator)
            readers = Counter([reader])
        elif isinstance(operator, tree.Exchange | tree.Shared):
            if isinstance(operator, tree.Exchange):
                source = operator.source
                new = Fragment(operator.input, source.site, source.kind == "one", operator)
            else:
                new = Fragment(operator.input, reader.site, all(each.alone for each in readers))
            for each, count in readers.items():
                each.inputs[operator] = new
                new.readers[each] = count > 1
            fragments.append(new)
            readers = Counter([new])
        for each_input in operator.inputs:
            rereads = isinstance(operator, tree.Opaque) and not operator.keeps(each_input)
            reads[each_input] += readers + readers if rereads else readers
    if len(fragments) > FRAGMENTS_MAX:
        raise LimitError(f"the query needs more exchanges than the limit of {FRAGMENTS_MAX}")
    fragments.reverse()
    for number, fragment in enumerate(fragments, start=1):
        fragment.number = number
    return fragments


def _master_can_gather(root: Operator, site: Site) -> bool:
    """The rows then make one hop less. A root's task ends with its rows, so it must feed none."""
    return (
        isinstance(root, tree.Exchange)
        and (root.kind, root.source.site) == ("gather", site)
        and not any(isinstance(each, tree.Exchange) for each in tree.operators(root.input))
    )
