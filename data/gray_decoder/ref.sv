module gray_decoder_ref (
  input [7:0] gray,
  output [7:0] binary
);
  genvar i;
  for (i = 0; i < 8; i = i + 1) assign binary[i] = ^gray[7:i];
endmodule
