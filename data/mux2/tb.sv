module tb;
  reg a;
  reg b;
  reg sel;
  wire y, y_expected;
  integer i, errors = 0, samples = 0;

  mux2 dut (.a(a), .b(b), .sel(sel), .y(y));
  mux2_ref model (.a(a), .b(b), .sel(sel), .y(y_expected));

  task compare;
    begin
      samples = samples + 1;
      if (y !== y_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: y is %h and should be %h", $time, y, y_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 8; i = i + 1) begin
      {a, b, sel} = i;
      #1 compare;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
