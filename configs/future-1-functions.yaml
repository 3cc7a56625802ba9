# The same optimisers on the ABFO-DSNN paper's test functions.
command: optimize
functions: [sphere, rastrigin, griewank, sphere-shifted, rastrigin-shifted, griewank-shifted]
optimizers: [cmaes, lshade]
evaluations: 15000
runs: 30
