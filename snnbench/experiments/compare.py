"""`compare`: every encoder, tuned, at several budgets of spikes."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from snnbench.config.base import Several, distinct
from snnbench.encoders import ENCODERS
from snnbench.errors import InputError
from snnbench.metrics import FLAT_SNR, SIGNAL_METRICS, signal_metrics
from snnbench.runner.plan import Key, Outcome, Plan, Run
from snnbench.runner.results import Results
from snnbench.signal_encoding.scorer import Goal
from snnbench.signal_encoding.selection import DEFAULT_AFR, EncoderChoice, Selection, TuningSettings
from snnbench.signal_encoding.sources import SignalSource, open_signals
from snnbench.signal_encoding.task import survey

SHARES = (0.1, 0.3, 0.6, 1)  # of max_afr: the default budgets


class CompareConfig(TuningSettings):
    signals: Several[SignalSource] = Field(min_length=1, description="recordings or synthetic signals")
    encoders: Several[EncoderChoice] | None = Field(None, min_length=1, description="by default all")
    max_afr: float = Field(DEFAULT_AFR, gt=0, description="the largest of the default budgets")
    budgets: Several[Annotated[float, Field(gt=0)]] | None = Field(
        None, min_length=1, description="most spikes a sample; by default 0.1, 0.3, 0.6 and 1 times max_afr"
    )


def _tuned(selection: Selection, seed: int) -> Outcome:
    channel = selection.channels[0]
    outcome = selection.outcome(channel, keep_spikes=False)
    if outcome.metrics["afr"] > (selection.goal.max_afr or 1):  # a finding, not a fault: it cannot be that sparse
        outcome = replace(
            outcome, score=math.nan, metrics=outcome.metrics | dict.fromkeys([*SIGNAL_METRICS, "snr_quiet"], math.nan)
        )
    is_flat = outcome.metrics["snr_centered"] < FLAT_SNR
    if is_flat:  # all such results tie with the flat line, so that nothing ranks one above another
        signal = channel.samples()
        flat_line = signal_metrics(signal, np.full(len(signal), signal.mean()), 0)
        outcome = replace(outcome, score=flat_line[selection.goal.objective] + 0.0)
    best = selection.fits[0]
    delay = best.encoder.delay(best.values) if best.encoder.delay else None
    traits = {
        "max_afr": selection.goal.max_afr,
        "causal": delay is not None,
        "delay": delay,
        "signed": best.encoder.signed,
        "flat": is_flat,
    }
    return replace(
        outcome, parameters=traits | outcome.parameters, details=outcome.details | {"channel": channel.name}, arrays={}
    )


def plan(config: CompareConfig) -> Plan:
    signals = open_signals(config.signals)
    choices = config.encoders or [EncoderChoice(name=e.name) for e in ENCODERS.values() if e.delay or not config.causal]
    budgets = sorted(set(config.budgets or [config.max_afr * share for share in SHARES]))
    if config.budgets and config.max_afr not in (DEFAULT_AFR, budgets[-1]):
        raise InputError("max_afr only sets the default budgets. Give one of the two.")
    distinct("encoder", (choice.name for choice in choices), "List it once.")
    if len({f"{budget:.4g}" for budget in budgets}) < len(budgets):
        raise InputError("budgets must differ in their first four digits.")
    for choice in choices:
        fingerprints = survey(signals, choice.encoders(config.causal), choice.given)[1]
    runs, problems = [], {}
    for channel in signals.channels:
        for budget in budgets:
            name = f"{channel.name} at {budget:.4g}"
            problems[name] = fingerprints[channel.name]
            for choice in choices:
                selection = Selection([channel], choice, Goal(config.objective, budget), config)
                runs.append(Run(Key(name, choice.name, 0), partial(_tuned, selection), seed=selection.seed))
    facts = {
        "methods": {choice.name: choice.model_dump() for choice in choices},
        "problems": problems,
        "inputs": signals.inputs,
    }
    config = config.model_copy(update={"encoders": choices, "budgets": budgets})
    return config.to_plan(
        "compare", runs, {"encoders", "budgets", "max_afr"}, config.objective, Goal(config.objective).maximize, **facts
    )


def finish(results: Results, folder: Path) -> None:
    pass


Config = CompareConfig
