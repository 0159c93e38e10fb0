module fifo4_ref (
  input clk,
  input reset,
  input push,
  input pop,
  input [7:0] data_in,
  output [7:0] data_out,
  output full,
  output empty
);
  reg [7:0] slots [0:3];
  reg [2:0] head, tail;
  assign empty = head == tail;
  assign full = (head ^ tail) == 3'b100;
  assign data_out = empty ? 8'd0 : slots[head[1:0]];
  always @(posedge clk)
    if (reset) begin
      head <= 0;
      tail <= 0;
    end else begin
      if (push && !full) begin
        slots[tail[1:0]] <= data_in;
        tail <= tail + 1;
      end
      if (pop && !empty) head <= head + 1;
    end
endmodule
