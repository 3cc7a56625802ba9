# The second direction: can Table 2's trial-and-error settings be improved? They are tuned on signals 101 to 105, and
# judged on signals 1 to 10 with other seeds.
command: optimize
signals: {synthetic: sines, count: 10, seed: 1}
encoder: bsa-kedri
objective: snr_shifted
optimizers:
  - de
  - {name: de, label: de-tuned, population: {min: 5, max: 100, log: true}, cr: {min: 0, max: 1}, f: {min: 0.1, max: 1}}
  - pso
  - name: pso
    label: pso-tuned
    population: {min: 10, max: 300, log: true}
    w: {min: 0.2, max: 1}
    c1: {min: 0.2, max: 2.5}
    c2: {min: 0.2, max: 2.5}
  - ga
  - name: ga
    label: ga-tuned
    crossover: {min: 0, max: 1}
    eta: {min: 1, max: 50, log: true}
    mutation: {min: 0, max: 1}
    tournament: {min: 0.5, max: 1}
self_tuning:
  signals: {synthetic: sines, count: 5, seed: 101}
  evaluations: 60
  runs: 2
evaluations: 10050
runs: 10
