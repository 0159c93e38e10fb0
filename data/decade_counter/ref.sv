module decade_counter_ref (
  input clk,
  input reset,
  input enable,
  output reg [3:0] count,
  output carry
);
  assign carry = enable && count == 9;
  always @(posedge clk)
    if (reset || carry) count <= 0;
    else if (enable) count <= count + 1;
endmodule
