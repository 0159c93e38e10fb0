module tb;
  reg clk = 0;
  reg reset;
  reg start;
  reg [7:0] data;
  wire tx, tx_expected;
  wire busy, busy_expected;
  integer i, errors = 0, samples = 0, seed = 1;

  uart_tx dut (.clk(clk), .reset(reset), .start(start), .data(data), .tx(tx), .busy(busy));
  uart_tx_ref model (.clk(clk), .reset(reset), .start(start), .data(data), .tx(tx_expected), .busy(busy_expected));

  task compare;
    begin
      samples = samples + 1;
      if (tx !== tx_expected || busy !== busy_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: tx is %h and should be %h; busy is %h and should be %h", $time, tx, tx_expected, busy, busy_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 2000; i = i + 1) begin
      reset = i < 2 || i % 397 == 0;
      {start, data} = $random(seed);
      #1 if (i > 1) compare;
      #4 clk = 1;
      #5 clk = 0;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
