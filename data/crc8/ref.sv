module crc8_ref (
  input clk,
  input reset,
  input valid,
  input [7:0] data,
  output reg [7:0] crc
);
  reg [7:0] next;
  integer i;
  always @* begin
    next = crc ^ data;
    for (i = 0; i < 8; i = i + 1) next = {next[6:0], 1'b0} ^ (next[7] ? 8'h07 : 8'h00);
  end
  always @(posedge clk)
    if (reset) crc <= 0;
    else if (valid) crc <= next;
endmodule
