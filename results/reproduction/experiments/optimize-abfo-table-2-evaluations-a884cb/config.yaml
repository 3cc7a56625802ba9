command: optimize
seed: 1
functions:
- {name: sphere, dimensions: 30, shifted: false}
- {name: rastrigin, dimensions: 30, shifted: false}
- {name: griewank, dimensions: 30, shifted: false}
- {name: sphere, dimensions: 30, shifted: true}
- {name: rastrigin, dimensions: 30, shifted: true}
- {name: griewank, dimensions: 30, shifted: true}
optimizers:
- {name: pso, population: 50, w: 0.65, c1: 1.2, c2: 1.4}
- {name: bfo, population: 50, swim: 4, lifetime: 10, generations: 4, dispersal: 0.25, d_attract: 0.1,
  w_attract: 0.2, h_repellant: 0.1, w_repellant: 10.0, iterations: 0, step: 0.05}
- {name: abfo, population: 50, swim: 4, lifetime: 10, generations: 4, dispersal: 0.25, d_attract: 0.1,
  w_attract: 0.2, h_repellant: 0.1, w_repellant: 10.0, iterations: 0, step: 1.0, mutation: 0.1, gaussian: 0.8,
  walk: 0.02, patience: 30}
evaluations: 15000
runs: 30
