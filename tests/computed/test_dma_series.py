"""The series of DMA, on packets worked out by hand. A byte a nanosecond is 1e9 bytes a second."""

from tests.computed.given import computed

PACKET = (
    "pcore_idx start_ts end_ts transfer_bytes packet_aggregation_id queue_type is_host_device_dma"
)
TRANSFER = "id pcore_idx trigger start_ts end_ts read_bytes write_bytes transfer_bytes source dest"
SERIES = "pcore_idx timestamp current_throughput total_transfer_bytes"


def test_packets_add_up_for_each_core_without_the_hosts():
    packets = [
        (0, 0, 10, 100, None, "data", None),
        (0, 5, 25, 40, None, "instruction", None),
        (0, 25, 25, 3, None, "data", None),
        (0, 0, 50, 999, None, None, True),
        (1, 2, 4, 8, None, "data", None),
    ]
    assert computed("DmaUsage", {"DmaPacket": (PACKET, *packets)}, SERIES) == [
        *((0, 0, 10e9, 100), (0, 5, 12e9, 140), (0, 10, 2e9, 140), (0, 25, 3e9, 143)),
        *((0, 26, 0, 143), (1, 2, 4e9, 8), (1, 4, 0, 8)),
    ]


def test_hbm_counts_each_endpoint_that_lies_in_it():
    transfers = [
        (1, 0, None, 0, 10, 25, 100, 100, "[[WEIGHT]]", "[SB]"),  # A cast that widens.
        (2, 0, None, 20, 30, 50, 50, 50, "[[INPUT]]", "[OUTPUT]"),
        (3, 0, None, 40, 50, 70, 70, 70, "[[SB]]", "[SB]"),
    ]
    packets = [
        *((0, 0, 5, 40, 1, "data", None), (0, 5, 10, 60, 1, "data", None)),
        *((0, 20, 30, 50, 2, "data", None), (0, 40, 50, 70, 3, "data", None)),
        (0, 60, 70, 500, None, "instruction", None),
    ]
    tables = {"DmaPacketAggregated": (TRANSFER, *transfers), "DmaPacket": (PACKET, *packets)}
    assert computed("HbmUsage", tables, f"{SERIES} is_estimate") == [
        *((0, 0, 2e9, 10, False), (0, 5, 3e9, 25, False), (0, 10, 0, 25, False)),
        *((0, 20, 10e9, 125, False), (0, 30, 0, 125, False)),
    ]


def test_a_transfer_takes_its_endpoints_from_the_engine_that_feeds_its_queue():
    tables = {
        "Instruction": (
            "id engine opcode start_ts hbm_read_bytes sbuf_write_bytes",
            (1, "GpSimd", "DMA_DIRECT2D", 0, 20, 40),
            (2, "Sync", "DMA_DIRECT2D", 0, None, 40),
        ),
        "DmaPacketAggregated": (
            "id trigger queue_name transfer_bytes",
            (3, 0, "qGpSimdDynamic", 40),
        ),
        "DmaPacket": (PACKET, (0, 5, 15, 40, 3, "software_dynamic", None)),
    }
    assert computed("HbmUsage", tables, "total_transfer_bytes is_estimate") == [(20, False)] * 2


def test_unknown_endpoints_are_an_estimate_with_a_warning():
    tables = {
        "DmaPacketAggregated": (TRANSFER, (1, 0, None, 0, 10, 30, 30, 30, None, None)),
        "DmaPacket": (PACKET, (0, 0, 10, 30, 1, "data", None), (0, 10, 20, 7, None, "data", None)),
    }
    assert computed("HbmUsage", tables, "total_transfer_bytes is_estimate")[-1] == (37, True)
    warned = " ".join(message for [message] in computed("Warning", tables, "message"))
    assert "endpoints of 1 of the transfers" in warned
    assert "for 1 of the packets" in warned
    assert "SBUF addresses of 1 of the transfers" in warned


def test_a_transfer_is_pending_from_its_trigger_to_its_end():
    header = "pcore_idx trigger start_ts end_ts"
    transfers = [(0, 0, 10, 30), (0, None, 20, 40), (0, 30, 45, 50), (1, 5, 6, 7)]
    found = computed(
        "PendingDma", {"DmaPacketAggregated": (header, *transfers)}, "pcore_idx timestamp value"
    )
    assert found == [
        (0, 0, 1),
        (0, 20, 2),
        (0, 30, 2),
        (0, 40, 1),
        (0, 50, 0),
        (1, 5, 1),
        (1, 7, 0),
    ]


def test_samples_are_summed_by_the_microsecond():
    samples = {"DmaUsage": (SERIES, (0, 0, 4, 10), (0, 999, 2, 30), (0, 2500, 0, 30))}
    columns = (
        "timestamp count sum_current_throughput sum_total_transfer_bytes max_total_transfer_bytes"
    )
    assert computed("DmaUsageSummary", samples, columns) == [
        (0, 2, 6, 40, 30),
        (2000, 1, 0, 30, 30),
    ]
