/* Addresses of Arm's MPS2 AN386 board, which qemu emulates. There is no heap. */
MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 256K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(reset)

SECTIONS {
  .text : {
    LONG(ORIGIN(ram) + LENGTH(ram))  /* the first stack pointer */
    KEEP(*(.vectors))
    *(.text*) *(.rodata*)
  } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .init_array : { KEEP(*(.init_array*)) } > flash
  .data : ALIGN(4) { data_begin = .; *(.data*) data_end = .; } > ram AT > flash
  data_in_flash = LOADADDR(.data);
  .bss : { bss_begin = .; *(.bss*) *(COMMON) bss_end = .; } > ram
}
ASSERT(SIZEOF(.init_array) == 0, "start_cortex_m4.cpp runs no constructors")
