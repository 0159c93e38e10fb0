module tb;
  reg clk = 0;
  reg reset;
  reg [3:0] request;
  wire [3:0] grant, grant_expected;
  integer i, errors = 0, samples = 0, seed = 1;

  round_robin dut (.clk(clk), .reset(reset), .request(request), .grant(grant));
  round_robin_ref model (.clk(clk), .reset(reset), .request(request), .grant(grant_expected));

  task compare;
    begin
      samples = samples + 1;
      if (grant !== grant_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: grant is %h and should be %h", $time, grant, grant_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 2000; i = i + 1) begin
      reset = i < 2 || i % 397 == 0;
      request = $random(seed);
      #1 if (i > 1) compare;
      #4 clk = 1;
      #5 clk = 0;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
