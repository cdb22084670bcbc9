import numpy as np

from ghostviewer.core.kernels.memory import recycled, release


def test_memory_is_reused_only_once_no_view_of_it_is_left():
    release()
    first = recycled(40, 50, 60, dtype=np.uint32)
    first[:] = 7
    part = first[1:].view(np.int32)[..., 2]
    del first
    second = recycled(40, 50, 60, dtype=np.uint32)
    second[:] = 9
    assert (part == 7).all()
    del part
    assert (recycled(40, 50, 60, dtype=np.uint32) == 7).all()
    assert recycled(90, 50, 60).shape == (90, 50, 60)
