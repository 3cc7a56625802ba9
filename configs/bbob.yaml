# Five optimisers on the 24 BBOB functions in 10 dimensions. It needs the bbob extra.
command: optimize
functions: [{name: bbob, dimensions: 10}]
optimizers: [cmaes, lshade, de, pso, abfo]
evaluations: 10000
runs: 10
