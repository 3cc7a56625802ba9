command: optimize
seed: 1
signals:
- {rate: 1000.0, start: 0, stop: 40, fill_gaps: false, synthetic: sines, count: 1, seed: 1, length: 1001}
encoder:
  name: bsa
  rule: multiplicative
  filter_size: {min: 1, max: 20, log: true}
  cutoff: {min: 2.0, max: 490.0, log: true}
  threshold: {min: 0.3, max: 1.3}
  gain: {min: 0.1, max: 100.0, log: true}
objective: snr_centered
optimizers:
- {name: de, population: 50, cr: 0.8, f: 0.5}
- {name: pso, population: 50, w: 0.65, c1: 1.2, c2: 1.4}
evaluations: 30
runs: 2
