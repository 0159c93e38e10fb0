module round_robin_ref (
  input clk,
  input reset,
  input [3:0] request,
  output [3:0] grant
);
  reg [1:0] pointer, winner, place;
  integer i;
  always @* begin
    winner = 0;
    for (i = 3; i >= 0; i = i - 1) begin
      place = pointer + i;
      if (request[place]) winner = place;
    end
  end
  assign grant = request ? 4'b1 << winner : 4'b0;
  always @(posedge clk)
    if (reset) pointer <= 0;
    else if (request) pointer <= winner + 1;
endmodule
