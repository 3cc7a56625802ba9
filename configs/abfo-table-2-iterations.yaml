# Table 2 and Figures 3 to 5 of the ABFO-DSNN paper, at equal iterations: 50 individuals in 30 dimensions. The paper
# gives no other setting, so each optimiser tries 100 of them, on other functions and seeds.
command: optimize
functions: [sphere, rastrigin, griewank, sphere-shifted, rastrigin-shifted, griewank-shifted]
optimizers:
  - {name: pso, w: {min: 0.3, max: 1}, c1: {min: 0.5, max: 2.5}, c2: {min: 0.5, max: 2.5}}
  - name: bfo
    iterations: 300   # an iteration of foraging costs several evaluations a bacterium
    step: {min: 0.001, max: 0.3, log: true}
    swim: {min: 0, max: 8}
    lifetime: {min: 1, max: 20}
    dispersal: {min: 0, max: 0.5}
  - name: abfo
    iterations: 300
    step: {min: 0.01, max: 1, log: true}
    shrink: {min: 1e-7, max: 0.1, log: true}
    pull: {min: 0, max: 2}
    swim: {min: 0, max: 8}
    lifetime: {min: 1, max: 20}
    dispersal: {min: 0, max: 0.5}
self_tuning: {functions: [ackley-shifted, rosenbrock-shifted, ridge-shifted], evaluations: 100, runs: 1}
evaluations: 15050   # for PSO: 50 particles, then 300 iterations
runs: 30
