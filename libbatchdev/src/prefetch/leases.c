// SPDX-License-Identifier: MIT

#include "leases.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* Reading the list takes the kernel about 10 ms, so one thread does while the rest go on. */
#define RENEW_AFTER (50 * BD_MILLISECOND)
#define TOO_OLD (100 * BD_MILLISECOND)
/* The look-up of a file comes after the renewal, and may be slow. */
#define EXPIRED (250 * BD_MILLISECOND)
/* A bit for each inode number modulo this. Devices are left out: Btrfs gives stat other ones. */
#define BITS 65536

static pthread_mutex_t renewing = PTHREAD_MUTEX_INITIALIZER;
static int64_t renewed;
static uint8_t leased[BITS / 8];

/* As in "1: LEASE  ACTIVE    WRITE 431 08:01:1337 0 EOF". One that is being broken says no more. */
static void note(uint8_t *bits, const char *line)
{
	if ((!strstr(line, " LEASE ") && !strstr(line, " DELEG ")) ||
	    (strstr(line, " ACTIVE ") && strstr(line, " READ ")))
		return;

	const uint64_t bit = strtoull(strrchr(line, ':') + 1, NULL, 10) % BITS;

	bits[bit / 8] |= 1U << bit % 8;
}

static void renew(void)
{
	uint8_t bits[sizeof(leased)] = { 0 };
	FILE *locks = fopen("/proc/locks", "re");
	char line[256];

	while (locks && fgets(line, sizeof(line), locks) && strchr(line, ':'))
		note(bits, line);

	const bool is_known = locks && feof(locks);

	for (size_t i = 0; i < sizeof(bits); i++)
		__atomic_store_n(&leased[i], is_known ? bits[i] : UINT8_MAX, __ATOMIC_RELAXED);
	__atomic_store_n(&renewed, bd_clock_now(), __ATOMIC_RELEASE);
	if (locks)
		(void)fclose(locks);
}

static int64_t age(void)
{
	return bd_clock_now() - __atomic_load_n(&renewed, __ATOMIC_ACQUIRE);
}

void bd_renew_leases(void)
{
	const int64_t before = age();

	if (before > RENEW_AFTER &&
	    !(before > TOO_OLD ? pthread_mutex_lock : pthread_mutex_trylock)(&renewing)) {
		if (age() > RENEW_AFTER)
			renew();
		pthread_mutex_unlock(&renewing);
	}
}

bool bd_may_be_leased(uint64_t inode)
{
	return age() > EXPIRED ||
	       __atomic_load_n(&leased[inode % BITS / 8], __ATOMIC_RELAXED) >> inode % 8 & 1;
}
