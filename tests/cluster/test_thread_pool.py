import threading

import pytest

from wattdb_common.thread_pool import ThreadPool


def test_jobs_past_the_limit_wait_and_idle_threads_end():
    pool, meeting = ThreadPool(3, "pooled", idle_s_max=0.05), threading.Barrier(3)

    def job():
        meeting.wait()
        return threading.current_thread()

    threads = {future.result() for future in [pool.submit(job) for _ in range(9)]}
    for thread in threads:
        thread.join()
    with pytest.raises(ZeroDivisionError):
        pool.submit(divmod, 1, 0).result()
