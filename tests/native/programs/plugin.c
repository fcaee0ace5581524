#include "work.h"

void run_plugin(void) { steps(5000); }
