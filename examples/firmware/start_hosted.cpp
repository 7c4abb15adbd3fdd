// Runs a firmware program where there is an operating system, or WASI.

#include "run.h"

int main() { return run(); }
