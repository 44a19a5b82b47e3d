"""Other names for the things that profiles are about, most of them from AWS's guides.

They are replaced in questions and in the descriptions of queries alike. A word that points to one
query belongs in its `@keywords`.
"""

import re
from functools import lru_cache

ENGINES = "TensorE VectorE ScalarE GpSimd SyncE"
"""What the engines' names become. The Tensor engine must not match a question about tensors."""

_SYNONYMS = {
    # The hardware.
    "TensorE engine": r"tensor(?:e| ?engine| ?matrix)"
    r"|(?:pe|systolic|matmul|matrix) (?:array|engine)"
    r"|systolic|processing elements?|pe"
    r"|tensor(?= (?:and |or |vs )?(?:vector|gpsimd)| (?:and|or|vs) scalar)",
    "VectorE engine": r"vector(?:e| ?engine)?|dve(?: engine)?",
    "ScalarE engine": r"scalar(?:e| ?engine)?|act(?! table)(?: engine)?|activation engine",
    "GpSimd engine": r"gp ?simd(?:e| ?engine)?|(?<!memory )pool(?: engine)?",
    "SyncE engine": r"sync(?:e| ?engine)|sp engine",
    "SBUF": r"state ?buffers?|sb|(?:on chip )?sram",
    "PSUM": r"partial sums?(?: buffers?)?|accumulat(?:or|ion) (?:buffer|memory)|accumulators?",
    "HBM": r"(?:device|off chip|high bandwidth|accelerator) (?:memory|dram|ram)|vram",
    "host memory": r"(?:host|system|cpu) (?:ram|dram)|rss|resident set",
    "physical core": r"physical neuron ?cores?|pcores?|nc ?[01]",
    "core": r"neuron ?cores?",
    "LNC": r"lnc ?[12]?|logical (?:neuron ?)?cores?",
    # Data movement.
    "spill": r"evict\w*|spillage|displaced|round trips?"
    r"|(?:kick|push|swap|pag|throw|flush)\w* out(?: of)?",
    "reload": r"re ?(?:load|fetch|read)(?:s|ed|ing)?|repeat factor"
    r"|(?:load|fetch|read)(?:s|ed|ing)? (?:twice|again|repeatedly|more than once"
    r"|(?:multiple|several) times)",
    "load": r"fetch(?:es|ed|ing)?",
    "DMA": r"direct memory access|dma engines?|dmas",
    "DMA queue": r"q(?:sync|sp|act|scalar|vector|dve|pool|gpsimd|pe|tensor)"
    r"(?:io|spill|dynamic|table)\w*",
    "software DGE": r"sw ?dge",
    "hardware DGE": r"hw ?dge",
    "DGE": r"descriptor generation engines?",
    "bandwidth": r"bw|gb s|gbps",
    "collective": r"cc ?(?:ops?|cores?)|collective (?:compute|communication|operation)s?|comms"
    r"|nccl",
    # Compute.
    "matmul": r"matrix multipl\w+|mat mul|gemms?|multiply ?moving|nc matmul",
    "LDWEIGHTS": r"load ?stationary",
    "transpose": r"(?:pf|nc) transposes?",
    "fp32": r"float ?32|single precision",
    "FLOPs": r"[gt]flops?|floating point operations?",
    "MFU": r"model flops? utili[sz]ation",
    "HFU": r"hardware flops? utili[sz]ation",
    "MBU": r"(?:memory|hbm) bandwidth utili[sz]ation",
    "arithmetic intensity": r"operational intensity|(?:flops|ops|operations) per byte",
    # What happens to them.
    "utilization": r"util|duty cycle",
    "wait": r"stall(?:s|ed|ing)?|block(?:ed|ing)|stuck|starv\w+",
    "largest": r"biggest",
    "mean": r"average|avg",
    "count": r"number of",
    "percent": r"percentage",
    "most": r"top \d+",
    "peak": r"high ?water ?mark",
    "hold": r"hog(?:s|ged|ging)?|occup(?:y|ies|ying)|tak(?:es?|ing) up|own(?:s|ed)|held",
    "take": r"eat(?:s|ing)?(?: up)?",
    "freed": r"releas(?:ed|es)|deallocat\w+|frees",
    "source line": r"lines? of (?:\w+ )?(?:code|source)|(?:nki )?source locations?|line numbers?",
}
_ANY = re.compile(r"\b(?:" + "|".join(f"({others})" for others in _SYNONYMS.values()) + r")\b")
_NAMES = [name.lower() for name in _SYNONYMS]


def plain_words(text: str) -> str:
    """Return a text's words in lower case, with one space between them."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


@lru_cache(maxsize=1 << 12)
def with_usual_names(text: str) -> str:
    """Return a text's plain words, with each synonym replaced."""
    return _ANY.sub(lambda found: _NAMES[(found.lastindex or 0) - 1], plain_words(text))
