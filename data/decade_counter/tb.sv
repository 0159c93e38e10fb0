module tb;
  reg clk = 0;
  reg reset;
  reg enable;
  wire [3:0] count, count_expected;
  wire carry, carry_expected;
  integer i, errors = 0, samples = 0, seed = 1;

  decade_counter dut (.clk(clk), .reset(reset), .enable(enable), .count(count), .carry(carry));
  decade_counter_ref model (.clk(clk), .reset(reset), .enable(enable), .count(count_expected), .carry(carry_expected));

  task compare;
    begin
      samples = samples + 1;
      if (count !== count_expected || carry !== carry_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: count is %h and should be %h; carry is %h and should be %h", $time, count, count_expected, carry, carry_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 2000; i = i + 1) begin
      reset = i < 2 || i % 397 == 0;
      enable = $random(seed);
      #1 if (i > 1) compare;
      #4 clk = 1;
      #5 clk = 0;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
