# Tables 4 and 5 of the ABFO-DSNN paper, with a dense network. As in the paper, a bacterium holds each layer's weight
# scale, threshold, dynamic threshold and leak.
command: classify
neuron: {name: lif, adaptation: {min: 0, max: 0.3}}
objective: balanced_accuracy   # on SECOM, plain accuracy rewards always answering "pass"; both are reported
sweep:
  data: [wine, gisette-valid, madelon, secom]
