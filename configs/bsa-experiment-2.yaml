# Experiment 2 of the BSA-tuning paper (Table 5, Figure 3): the grid against DE on ten other signals.
command: optimize
signals:
  - {synthetic: sines, count: 10, seed: 1}
encoder:
  name: bsa-kedri
  filter_size: {min: 17, max: 81, step: 4}
  cutoff: {min: 20, max: 80, step: 2}
  threshold: {min: 0.8, max: 1.1, step: 0.01}
objective: snr_shifted
optimizers: [grid, de]
evaluations: 10050   # for DE; the grid has 16,337 points
runs: 1
seed: 1
