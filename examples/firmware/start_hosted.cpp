// Runs a firmware program where there is an operating system, or WASI.

#include "run.hpp"

int main() { return run(); }
