format: 1
method: objective
strategy: cascade
thresholds: [-1.0, 0.05]
frugal: null
degenerate: false
signal: disagreement
objective: tokens
visible: spec
k: 20
ladder:
- {operator: io, model: 'replay:gpt-4o-mini.jsonl', k: 20}
- {operator: io, model: 'replay:gpt-4o.jsonl', k: 20}
- {operator: io, model: 'replay:claude-3.5-sonnet.jsonl', k: 20}
findings:
  stability:
  - tasks: 25
    mean: [-0.565, 0.032]
    deviation: [0.543, 0.427]
  - tasks: 50
    mean: [-0.79, 0.002]
    deviation: [0.421, 0.402]
  - tasks: 100
    mean: [-0.898, 0.06]
    deviation: [0.308, 0.056]
  - tasks: 156
    mean: [-0.643, -0.107]
    deviation: [0.487, 0.375]
  held_out:
    pass_at_1: [0.729808, 0.660873, 0.79488]
    selected: [0.717949, 0.641026, 0.788462]
    tokens: [17850.852564, 15204.040064, 20513.952885]
    samples: [48.461538, 46.794872, 50.0]
    cost_usd: [0.073098, 0.060587, 0.086129]
    stops: [0, 90, 66]
  weight: 0.01
  cost_unit: US cents
  frontier:
  - weight: 0.02
    thresholds: [-1.0, 0.05]
    quality: 0.7298
    cost: 7.3098
  - weight: 1.1
    thresholds: [1.0, 1.0]
    quality: 0.549
    cost: 0.2297
tasks: [2012_q1g, 2012_q2b, 2012_q2fsm, 2013_q2afsm, 2013_q2bfsm, 2014_q3bfsm, 2014_q3c, 2014_q3fsm, 2014_q4a, '7420', '7458',
  always_case, always_case2, always_casez, always_if, always_if2, always_nolatches, alwaysblock1, alwaysblock2, andgate, bugs_addsubz,
  bugs_case, bugs_mux2, circuit1, circuit10, circuit2, circuit3, circuit4, circuit5, circuit6, circuit7, circuit8, circuit9,
  conditional, conwaylife, count10, count15, count1to10, count_clock, countbcd, counter_2bc, countslow, dff, dff16e, dff8,
  dff8ar, dff8p, dff8r, dualedge, ece241_2013_q12, ece241_2013_q2, ece241_2013_q4, ece241_2013_q7, ece241_2013_q8, ece241_2014_q1c,
  ece241_2014_q3, ece241_2014_q4, ece241_2014_q5a, ece241_2014_q5b, edgecapture, edgedetect, edgedetect2, fadd, fsm1, fsm1s,
  fsm2, fsm2s, fsm3, fsm3comb, fsm3onehot, fsm3s, fsm_hdlc, fsm_onehot, fsm_ps2, fsm_ps2data, fsm_serial, fsm_serialdata,
  gates, gates100, gates4, gatesv, gatesv100, gshare, hadd, history_shift, kmap1, kmap2, kmap3, kmap4, lemmings1, lemmings2,
  lemmings3, lemmings4, lfsr32, lfsr5, m2014_q3, m2014_q4a, m2014_q4b, m2014_q4c, m2014_q4d, m2014_q4e, m2014_q4f, m2014_q4g,
  m2014_q4h, m2014_q4i, m2014_q4j, m2014_q4k, m2014_q6, m2014_q6b, m2014_q6c, mt2015_eq2, mt2015_muxdff, mt2015_q4, mt2015_q4a,
  mt2015_q4b, mux256to1, mux256to1v, mux2to1, mux2to1v, mux9to1v, norgate, notgate, popcount255, popcount3, reduction, review2015_count1k,
  review2015_fancytimer, review2015_fsm, review2015_fsmonehot, review2015_fsmseq, review2015_fsmshift, review2015_shiftcount,
  ringer, rotate100, rule110, rule90, shift18, shift4, step_one, thermostat, timer, truthtable1, vector0, vector1, vector100r,
  vector2, vector3, vector4, vector5, vectorgates, vectorr, wire, wire4, wire_decl, xnorgate, zero]
