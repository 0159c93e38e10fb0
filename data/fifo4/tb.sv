module tb;
  reg clk = 0;
  reg reset;
  reg push;
  reg pop;
  reg [7:0] data_in;
  wire [7:0] data_out, data_out_expected;
  wire full, full_expected;
  wire empty, empty_expected;
  integer i, errors = 0, samples = 0, seed = 1;

  fifo4 dut (.clk(clk), .reset(reset), .push(push), .pop(pop), .data_in(data_in), .data_out(data_out), .full(full), .empty(empty));
  fifo4_ref model (.clk(clk), .reset(reset), .push(push), .pop(pop), .data_in(data_in), .data_out(data_out_expected), .full(full_expected), .empty(empty_expected));

  task compare;
    begin
      samples = samples + 1;
      if (data_out !== data_out_expected || full !== full_expected || empty !== empty_expected) begin
        errors = errors + 1;
        if (errors <= 3) $display("Mismatch at time %0t: data_out is %h and should be %h; full is %h and should be %h; empty is %h and should be %h", $time, data_out, data_out_expected, full, full_expected, empty, empty_expected);
      end
    end
  endtask

  initial begin
    for (i = 0; i < 2000; i = i + 1) begin
      reset = i < 2 || i % 397 == 0;
      {push, pop, data_in} = $random(seed);
      #1 if (i > 1) compare;
      #4 clk = 1;
      #5 clk = 0;
    end
    $display("Mismatches: %0d in %0d samples", errors, samples);
    $finish;
  end
endmodule
