# Another cell library: OSU 0.18 um, from Debian's qflow-tech-osu018. Pass this file with --config.
liberty: /usr/share/qflow/tech/osu018/osu018_stdcells.lib
dont_use: ["CLKBUF*"]
