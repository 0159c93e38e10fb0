module uart_tx_ref (
  input clk,
  input reset,
  input start,
  input [7:0] data,
  output tx,
  output busy
);
  reg [8:0] frame;
  integer left;
  assign busy = left != 0;
  assign tx = frame[0];
  always @(posedge clk)
    if (reset) begin
      frame <= 9'h1ff;
      left <= 0;
    end else if (busy) begin
      if (left % 4 == 1) frame <= {1'b1, frame[8:1]};
      left <= left - 1;
    end else if (start) begin
      frame <= {data, 1'b0};
      left <= 40;
    end
endmodule
