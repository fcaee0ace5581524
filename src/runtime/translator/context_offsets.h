// The layout of Context, for assembly sources. context.h checks it.
#pragma once

#define CONTEXT_GPR 0
#define CONTEXT_FLAGS 136
#define CONTEXT_LIVE_R11 144
#define CONTEXT_RESUME 152
#define CONTEXT_RUNTIME_STACK 160
#define CONTEXT_SELF 168
#define CONTEXT_PENDING_SIGNALS 176
