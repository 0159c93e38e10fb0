module saturating_adder_ref (
  input [7:0] a,
  input [7:0] b,
  output [7:0] sum,
  output clipped
);
  wire [8:0] full = {a[7], a} + {b[7], b};
  assign clipped = full[8] != full[7];
  assign sum = clipped ? {full[8], {7{~full[8]}}} : full[7:0];
endmodule
