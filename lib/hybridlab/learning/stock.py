"""An input that comes only in certain sizes."""

from collections.abc import Iterable
from dataclasses import dataclass

from hybridlab.errors import InputError, check_number
from hybridlab.kriging.observations import LARGEST


@dataclass(frozen=True, init=False)
class Stock:
    """The sizes in which an input of a `Campaign` is to be had. It asks for no others.

    The failed share counts each size equally. The classifier also answers between them.

    Parameters
    ----------
    sizes : iterable of float
        Two or more different values, in the units of the input.

    Examples
    --------
    >>> import hybridlab as hl
    >>> campaign = hl.Campaign({"k1": (10, 1000), "k2": hl.Stock([100, 400, 1000])}, 1200)
    >>> sorted({x["k2"] for x in campaign.ask_batch(10)})
    [100.0, 400.0, 1000.0]
    """

    sizes: tuple[float, ...]

    def __init__(self, sizes: Iterable[float]) -> None:
        if not isinstance(sizes, Iterable) or isinstance(sizes, str):
            raise InputError(f"Stock takes a list of sizes, not {sizes!r}")
        distinct = {check_number("a stock size", size, -LARGEST, LARGEST) for size in sizes}
        if len(distinct) < 2:
            raise InputError("Stock needs two or more different sizes: leave a fixed input out")
        object.__setattr__(self, "sizes", tuple(sorted(distinct)))
