"""Signal encoders. A new one is a file and a line here."""

from snnbench.encoders import bsa, bsa_kedri
from snnbench.encoders.base import Encoder

ENCODERS: dict[str, Encoder] = {
    module.ENCODER.name: module.ENCODER
    for module in (
        bsa_kedri,
        bsa,
    )
}
