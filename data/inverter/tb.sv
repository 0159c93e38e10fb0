module tb;
  reg a;
  wire y, y_expected;
  integer i, errors = 0, samples = 0;

  inverter dut (.a(a), .y(y));
  inverter_ref model (.a(a), .y(y_expected));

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
    for (i = 0; i < 2; i = i + 1) begin
      a = i;
      #1 compare;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
