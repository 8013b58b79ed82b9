<?xml version="1.0" encoding="UTF-8"?>
<categorization format="1" device="cortex-a53" frequency="1440000000.0">
  <undefined cycles="2.17" power_w="0.63">
    <source figure="cycles" basis="assumed">the flat CPI</source>
    <source figure="power_w" basis="assumed">the core's power</source>
  </undefined>
  <category name="integer" cycles="0.75" power_w="0.668">
    <source figure="cycles" basis="derived">LLVM AArch64SchedA53.td: latency 1, interval 0.5</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="integer" />
  </category>
  <category name="shifted integer" cycles="1.25" power_w="0.607">
    <source figure="cycles" basis="derived">LLVM AArch64SchedA53.td: latency 2, interval 0.5</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="shifted integer" />
  </category>
  <category name="multiply" cycles="2.5" power_w="0.562">
    <source figure="cycles" basis="derived">llvm-mca 14: latency 4, interval 1</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="multiply" />
  </category>
  <category name="long multiply" cycles="2.5" power_w="0.562">
    <source figure="cycles" basis="derived">llvm-mca 14: latency 4, interval 1</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="long multiply" />
  </category>
  <category name="divide" cycles="8.0" power_w="0.531">
    <source figure="cycles" basis="derived">GCC aarch-cost-tables.h: extra cost plus 1</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="divide" />
  </category>
  <category name="long divide" cycles="16.0" power_w="0.524">
    <source figure="cycles" basis="derived">GCC aarch-cost-tables.h: extra cost plus 1</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="long divide" />
  </category>
  <category name="load" cycles="2.0" power_w="0.573">
    <source figure="cycles" basis="derived">LLVM AArch64SchedA53.td: latency 3, interval 1</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="load" />
  </category>
  <category name="store" cycles="1.0" power_w="0.63">
    <source figure="cycles" basis="derived">llvm-mca 14: interval 1</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="store" />
  </category>
  <category name="load multiple" cycles="3.0" power_w="0.554">
    <source figure="cycles" basis="derived">llvm-mca 14: a pair, latency 4, interval 2</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="load multiple" />
  </category>
  <category name="store multiple" cycles="2.0" power_w="0.573">
    <source figure="cycles" basis="assumed">the interval of a load pair</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="store multiple" />
  </category>
  <category name="branch" cycles="1.0" power_w="0.63">
    <source figure="cycles" basis="assumed">always predicted</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="branch" />
  </category>
  <category name="conditional branch" cycles="1.45" power_w="0.595">
    <source figure="cycles" basis="assumed">1 to issue; 5% mispredicted at 9 cycles (LLVM AArch64SchedA53.td)</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="conditional branch" />
  </category>
  <category name="indirect branch" cycles="3.25" power_w="0.551">
    <source figure="cycles" basis="assumed">1 to issue; 25% mispredicted at 9 cycles (LLVM AArch64SchedA53.td)</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="indirect branch" />
  </category>
  <category name="call" cycles="1.0" power_w="0.63">
    <source figure="cycles" basis="assumed">always predicted</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="call" />
  </category>
  <category name="return" cycles="1.18" power_w="0.613">
    <source figure="cycles" basis="assumed">1 to issue; 2% mispredicted at 9 cycles (LLVM AArch64SchedA53.td)</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="return" />
  </category>
  <category name="float" cycles="2.25" power_w="0.567">
    <source figure="cycles" basis="derived">LLVM AArch64SchedA53.td: add, latency 4, interval 0.5</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="float" />
  </category>
  <category name="float multiply" cycles="2.25" power_w="0.567">
    <source figure="cycles" basis="derived">LLVM AArch64SchedA53.td: latency 4, interval 0.5</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="float multiply" />
  </category>
  <category name="float divide" cycles="16.0" power_w="0.524">
    <source figure="cycles" basis="derived">llvm-mca 14: latency 18, interval 14</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="float divide" />
  </category>
  <category name="double divide" cycles="31.0" power_w="0.52">
    <source figure="cycles" basis="derived">llvm-mca 14: latency 33, interval 29</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="double divide" />
  </category>
  <category name="vector" cycles="1.5" power_w="0.592">
    <source figure="cycles" basis="derived">LLVM AArch64SchedA53.td: 128-bit integer add, latency 2, interval 1</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="vector" />
  </category>
  <category name="crypto" cycles="1.5" power_w="0.592">
    <source figure="cycles" basis="assumed">as vector</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="crypto" />
  </category>
  <category name="atomic" cycles="10.0" power_w="0.528">
    <source figure="cycles" basis="assumed">no published figure</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="atomic" />
  </category>
  <category name="system" cycles="20.0" power_w="0.522">
    <source figure="cycles" basis="assumed">no published figure; the kernel's own work is not counted</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="system" />
  </category>
  <category name="nop" cycles="0.5" power_w="0.743">
    <source figure="cycles" basis="assumed">one of two issue slots</source>
    <source figure="power_w" basis="assumed">core power x (0.82 + 0.18 / cycles)</source>
    <class name="nop" />
  </category>
  <category name="mine" cycles="3.0" power_w="0.113">
    <instruction name="ret (AArch64)" />
  </category>
</categorization>
