# A convolutional network on MNIST. It needs the torch extra.
command: classify
data: mnist
network: {convolution: [16, 32], hidden: [128], epochs: 8, decay: 0.001}
timesteps: 8
fitness: {rows: 1000}
evaluations: 150
runs: 3
