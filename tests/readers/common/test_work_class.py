"""The class of a kernel, by names that GPU libraries really use."""

import duckdb
import pytest

from explorer_db.readers.common.work_class import work_class_sql

KERNELS = {
    "collective": [
        "ncclDevKernel_AllReduce_Sum_f32_RING_LL(int)",
        "mscclKernel_Sum_half_LL_false",
        "void vllm::cross_device_reduce_1stage<__half, 2>(int)",
        "void sglang::cross_device_reduce_2stage<__nv_bfloat16, 8>(sglang::RankData*)",
        "void (anonymous namespace)::multimem_all_reduce_kernel<float, 16>(float*)",
        "void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 8>(AllReduceParams)",
        "void flashinfer::trtllm_mnnvl_allreduce::rmsNormLamport<__nv_bfloat16>(Params)",
        "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)",
        "void deep_ep::internode::dispatch<false, 2>(int4*)",
        "void deep_ep::internode_ll::combine<7168>(void*)",
        "void deep_ep::intranode::cached_notify_combine<8>(void**)",
        "_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEv",
    ],
    "compute": [
        "void at::native::reduce_kernel<512, 1, ReduceOp<float>>(ReduceOp<float>)",
        "void at::native::_scatter_gather_elementwise_kernel<128, 4>(int)",
        "void at::native::vectorized_gather_kernel<16, long>(char*)",
        "void softmax<WarpAllReduce<float>>(AllReduceParams)",
        "cublasLt::splitKreduce_kernel",
        "triton_poi_fused_all_reduce_lift_fresh_0",
        "void deep_ep::internode::get_dispatch_layout<256, 32, 8>(long const*)",
        "void flash::flash_fwd_splitkv_combine_kernel<Traits>(Params)",
        "block_all_reduce_sum_f32_kernel",
        "small_reduce_kernel",
    ],
    "memory": ["__amd_rocclr_copyBuffer", "__amd_rocclr_fillBufferAligned.kd", "memcpy32_post"],
}


def class_of(category, name):
    sql = f"SELECT {work_class_sql('category', 'name')} FROM (VALUES (?, ?)) AS t(category, name)"
    return duckdb.execute(sql, [category, name]).fetchall()[0][0]


@pytest.mark.parametrize("expected", KERNELS)
def test_kernels(expected):
    assert [name for name in KERNELS[expected] if class_of("kernel", name) != expected] == []


def test_the_category_decides_where_it_can():
    assert class_of("collective_comm", "xccl::allreduce") == "collective"
    assert class_of("cpu_op", "_C_custom_ar::all_reduce") is None
