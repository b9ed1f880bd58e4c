/* SPDX-License-Identifier: MIT */
/* The backend that submits by write(). */
#ifndef BD_BACKEND_WRITE_H
#define BD_BACKEND_WRITE_H

#include "state.h"

long bd_step_write(struct bd_run *run);

#endif
