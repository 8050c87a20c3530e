"""The limit on BLAS threads."""

from threadpoolctl import threadpool_limits

from gpu_hicode.utils import blas


def test_last_overlapping_context_restores_thread_count():
    def get_thread_counts():
        return {library["num_threads"] for library in blas._BLAS.info()}

    first, second = blas.limit_blas_threads(), blas.limit_blas_threads()
    with threadpool_limits(2, user_api="blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert get_thread_counts() == {1}
        second.__exit__(None, None, None)
        assert get_thread_counts() == {2}
