module tb;
  reg [7:0] a;
  reg [7:0] b;
  wire [7:0] sum, sum_expected;
  wire clipped, clipped_expected;
  integer i, errors = 0, samples = 0, seed = 1;

  saturating_adder dut (.a(a), .b(b), .sum(sum), .clipped(clipped));
  saturating_adder_ref model (.a(a), .b(b), .sum(sum_expected), .clipped(clipped_expected));

  task compare;
    begin
      samples = samples + 1;
      if (sum !== sum_expected || clipped !== clipped_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: sum is %h and should be %h; clipped is %h and should be %h", $time, sum, sum_expected, clipped, clipped_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 4000; i = i + 1) begin
      {a, b} = $random(seed);
      #1 compare;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
