# The fourth direction: tune the encoder for classification. Does a more faithful encoding classify better?
# Put the UEA archive's Epilepsy_TRAIN.ts and Epilepsy_TEST.ts into $SNNBENCH_DATA/ts_Epilepsy.
command: classify
data: $SNNBENCH_DATA/ts_Epilepsy/Epilepsy_TRAIN.ts
test: $SNNBENCH_DATA/ts_Epilepsy/Epilepsy_TEST.ts
encoder: sf
max_afr: 0.3333
evaluations: 40
runs: 10
