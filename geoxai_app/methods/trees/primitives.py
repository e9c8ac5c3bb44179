"""What the tree kernels are built from."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

Index = Any  # an unsigned integer, which spares numba its test for a negative index
ZERO, ONE = np.uint64(0), np.uint64(1)

# A step of a kernel allocates nothing, so it need not count references to its arrays, which would double its time.
step = njit(error_model="numpy", forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@intrinsic
def choose(_: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """As `then if condition else otherwise`, but never a branch, which on the data would often be mispredicted."""

    def code(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = types.unliteral(then)
    return kind(types.boolean, kind, kind), code


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])
