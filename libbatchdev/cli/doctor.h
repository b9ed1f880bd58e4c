/* SPDX-License-Identifier: MIT */
#ifndef BD_CLI_DOCTOR_H
#define BD_CLI_DOCTOR_H

/* `batchdev doctor`: which backend a program would get, and if not the driver, why. */
int bd_doctor_command(int count, char **words);

#endif
