// Runs a firmware program where there is an operating system, or WASI.

int run();

int main() { return run(); }
