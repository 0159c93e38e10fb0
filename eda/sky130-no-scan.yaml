# Sky130, without its scan flip-flops and clock-tree cells. Pass this file with --config.
dont_use: ["*__sdf*", "*__sedf*", "*__clk*"]
