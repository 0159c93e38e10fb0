module inverter_ref (
  input a,
  output y
);
  assign y = ~a;
endmodule
