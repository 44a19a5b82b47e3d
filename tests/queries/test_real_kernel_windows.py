"""The kernel's window in real captures, against figures that were worked out separately."""

import shutil

import pytest

import explorer_db
from tests.captures import CAPTURES

pytestmark = pytest.mark.real

# Microseconds: the start and the end. For exports, they are the span of the vendor's one layer.
WINDOWS = {
    "trn1-v4/stream_256k_fd1k": (9.77, 23.89),
    "trn2-v5/stream_256k_fd1k": (13.12, 24.37),
    "trn2-v5/transpose_1024": (12.96, 44.47),
    "trn2-v5/conv_float16": (13.01, 780.78),
    "trn2-v6/attention_decode": (13.29, 358.05),
    "trn2-v6/baseline_bf16_s1024": (13.24, 100.99),
    "trn2-v6/baseline_bf16_s512": (13.51, 52.59),
    "trn2-v6/baseline_fp32_s512": (13.62, 57.02),
    "trn2-v6/fused_bf16_s512": (13.70, 34.67),
    "trn2-v6/fused_fp32_s512": (13.29, 36.41),
}
INF2_ENDS = {280: 1868.16, 368: 1870.06, 408: 1869.27, 456: 1865.60, 536: 1853.71}
INF2_ENDS |= {552: 1871.37, 928: 1865.39, 944: 1872.83, 976: 1873.20, 1024: 1865.19}
ROUNDING = 0.0051


def windows(name, tmp_path):
    """Return the window from the NTFF with its NEFF and alone, and from the export."""
    folder = CAPTURES / "device" / name
    [ntff] = folder.glob("*.ntff")
    sources = [shutil.copy(ntff, tmp_path), *folder.glob("vendor.json")]
    sources += [ntff] if any(folder.glob("*.neff")) else []
    for source in sources:
        with explorer_db.open(source) as profile:
            sql = "SELECT kernel_start_ts / 1e3, kernel_end_ts / 1e3 FROM ExecutionInfo"
            [window] = profile.page_sql(sql).rows
            yield tuple(window)


@pytest.mark.parametrize("name", WINDOWS)
def test_the_window_is_the_same_from_every_form(name, tmp_path):
    [window] = set(windows(name, tmp_path))
    assert window == pytest.approx(WINDOWS[name], abs=ROUNDING)


@pytest.mark.parametrize("size", INF2_ENDS)
def test_inf2_windows(size, tmp_path):
    [(start, end)] = set(windows(f"inf2-v5/128x128x{size}", tmp_path))
    assert 3.28 - ROUNDING <= start <= 3.29 + ROUNDING
    assert end == pytest.approx(INF2_ENDS[size], abs=ROUNDING)


def test_the_neff_names_the_one_call_site_which_spans_the_kernel():
    with explorer_db.open(CAPTURES / "device/trn2-v6/attention_decode") as profile:
        [site] = profile.run("call_sites", {"region": "qwen3_attn_tkg_fused"}).to_dict("records")
    assert site["call_site"] == "__main__.qwen3_attn_tkg_fused#14"
    assert (site["start_ts"] / 1e3, site["end_ts"] / 1e3) == pytest.approx(
        WINDOWS["trn2-v6/attention_decode"], abs=ROUNDING
    )


def test_the_kernel_holds_all_the_work():
    work = ["hardware_flops", "hbm_read_bytes", "hbm_write_bytes", "weight_size_bytes"]
    with explorer_db.open(CAPTURES / "device/trn2-v6/fused_bf16_s512") as profile:
        whole, kernel = (profile.run("summary", {"kernel": k}).iloc[0] for k in (False, True))
    assert list(kernel[work]) == list(whole[work])
    assert whole.runtime_time_percent == pytest.approx(0.423, abs=0.0005)
    assert kernel.total_time == whole.kernel_time
    assert kernel.mfu_estimated_percent * kernel.total_time == pytest.approx(
        whole.mfu_estimated_percent * whole.total_time
    )
