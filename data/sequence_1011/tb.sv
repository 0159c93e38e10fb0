module tb;
  reg clk = 0;
  reg reset;
  reg in;
  wire found, found_expected;
  integer i, errors = 0, samples = 0, seed = 1;

  sequence_1011 dut (.clk(clk), .reset(reset), .in(in), .found(found));
  sequence_1011_ref model (.clk(clk), .reset(reset), .in(in), .found(found_expected));

  task compare;
    begin
      samples = samples + 1;
      if (found !== found_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: found is %h and should be %h", $time, found, found_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 2000; i = i + 1) begin
      reset = i < 2 || i % 397 == 0;
      in = $random(seed);
      #1 if (i > 1) compare;
      #4 clk = 1;
      #5 clk = 0;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
