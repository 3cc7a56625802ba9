# Table 2 and Figures 3 to 5 of the ABFO-DSNN paper, at equal evaluations: 50 individuals in 30 dimensions.
command: optimize
functions: [sphere, rastrigin, griewank, sphere-shifted, rastrigin-shifted, griewank-shifted]
optimizers: [pso, bfo, abfo]
evaluations: 15000
runs: 30
