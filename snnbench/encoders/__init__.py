"""Signal encoders. A new one is a file and a line here."""

from snnbench.encoders import bsa, bsa_kedri, hsa, lif, lsq, mhsa, mw, pwm, sf, tbr
from snnbench.encoders.base import Encoder

ENCODERS: dict[str, Encoder] = {
    module.ENCODER.name: module.ENCODER
    for module in (
        bsa_kedri,
        bsa,
        hsa,
        mhsa,
        sf,
        tbr,
        mw,
        lif,
        pwm,
        lsq,
    )
}
