/* SPDX-License-Identifier: MIT */
/* The real-time signal with which workers are interrupted. */
#ifndef BD_INTERRUPT_SIGNAL_H
#define BD_INTERRUPT_SIGNAL_H

/* The first call to succeed takes it for the life of the process. 0 if none is free. */
int bd_interrupt_signal(void);

#endif
