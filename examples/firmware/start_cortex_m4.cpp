// Start-up code for cortex-m4.ld. It reports the result of `run` to a debugger or an emulator.

#include <algorithm>
#include <array>

#include "run.h"

extern "C" {
extern char data_in_flash[], data_begin[], data_end[], bss_begin[], bss_end[];
}

namespace {

// Arm's semihosting call SYS_EXIT.
[[noreturn]] void report(bool success) {
  const unsigned reason = success ? 0x20026 : 0x20023;
  for (;;)
    __asm__ volatile("movs r0, #0x18\n\tmov r1, %0\n\tbkpt 0xAB"
                     :
                     : "r"(reason)
                     : "r0", "r1", "cc");
}

void fault() { report(false); }

}  // namespace

extern "C" {

void reset() {
  std::copy_n(data_in_flash, data_end - data_begin, data_begin);
  std::fill(bss_begin, bss_end, 0);
  report(run() == 0);
}

[[gnu::used, gnu::section(".vectors")]] const std::array<void (*)(), 3> vectors{reset, fault,
                                                                                fault};
}
