module xor_gate_ref (
  input a,
  input b,
  output y
);
  assign y = a ^ b;
endmodule
