# Experiment 1 of the BSA-tuning paper (Tables 3 and 4, Figure 2): GA, DE and PSO on one signal.
command: optimize
signals:
  - {synthetic: sines, seed: 0}
encoder:
  name: bsa-kedri
  filter_size: {min: 17, max: 81, step: 4}
  cutoff: {min: 20, max: 80, step: 2}
  threshold: {min: 0.8, max: 1.1, step: 0.01}
objective: snr_shifted   # what the paper calls SNR
optimizers: [ga, de, pso]   # their defaults are Table 2
evaluations: 10050   # 50 individuals, then 200 generations
runs: 30
seed: 1
