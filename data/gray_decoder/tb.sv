module tb;
  reg [7:0] gray;
  wire [7:0] binary, binary_expected;
  integer i, errors = 0, samples = 0;

  gray_decoder dut (.gray(gray), .binary(binary));
  gray_decoder_ref model (.gray(gray), .binary(binary_expected));

  task compare;
    begin
      samples = samples + 1;
      if (binary !== binary_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: binary is %h and should be %h", $time, binary, binary_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 256; i = i + 1) begin
      gray = i;
      #1 compare;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
