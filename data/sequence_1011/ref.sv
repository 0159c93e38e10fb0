module sequence_1011_ref (
  input clk,
  input reset,
  input in,
  output found
);
  localparam IDLE = 0, GOT_1 = 1, GOT_10 = 2, GOT_101 = 3, GOT_1011 = 4;
  reg [2:0] state;
  assign found = state == GOT_1011;
  always @(posedge clk)
    if (reset) state <= IDLE;
    else
      case (state)
        IDLE: state <= in ? GOT_1 : IDLE;
        GOT_1: state <= in ? GOT_1 : GOT_10;
        GOT_10: state <= in ? GOT_101 : IDLE;
        GOT_101: state <= in ? GOT_1011 : GOT_10;
        GOT_1011: state <= in ? GOT_1 : GOT_10;
        default: state <= IDLE;
      endcase
endmodule
