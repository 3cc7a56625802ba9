# Table 2 and Figures 3 to 5 of the ABFO-DSNN paper, at equal iterations: 50 individuals in 30 dimensions.
command: optimize
functions: [sphere, rastrigin, griewank, sphere-shifted, rastrigin-shifted, griewank-shifted]
optimizers:
  - {name: pso}
  - {name: bfo, iterations: 300}   # an iteration of foraging costs several evaluations a bacterium
  - {name: abfo, iterations: 300}
evaluations: 15050   # for PSO: 50 particles, then 300 iterations
runs: 30
