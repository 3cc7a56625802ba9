# The BSA paper's first open direction: do stronger optimisers match its 16,337-point grid sooner?
command: optimize
signals: {synthetic: sines, count: 10, seed: 1}
encoder: bsa-kedri
objective: snr_shifted
optimizers: [grid, random, ga, de, pso, bfo, abfo, cmaes, lshade]
sweep:
  evaluations: [500, 2000]   # L-SHADE and ABFO pace themselves by the budget
runs: 10
