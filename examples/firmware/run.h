#pragma once

/* Each program defines this, and the start-up code calls it. It returns 0 for success. */
#ifdef __cplusplus
extern "C" int run();
#else
int run(void);
#endif
