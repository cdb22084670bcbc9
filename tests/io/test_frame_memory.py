from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ghostviewer.io.frame_memory import empty_frame, reuse_in_this_thread


def test_memory_is_reused_only_once_no_view_of_it_is_left():
    def frames():
        counts = np.dtype(np.uint32)
        first = empty_frame((4, 5, 6), counts)
        first[:] = 7
        part = first[1:].view(np.int32)[..., 2]
        del first
        second = empty_frame((4, 5, 6), counts)
        second[:] = 9
        kept = part.copy()
        del part
        return kept, empty_frame((4, 5, 6), counts), empty_frame((9, 5, 6), counts)

    with ThreadPoolExecutor(1, initializer=reuse_in_this_thread) as thread:
        kept, reused, larger = thread.submit(frames).result()
    assert (kept == 7).all()
    assert (reused == 7).all()
    assert larger.shape == (9, 5, 6)
