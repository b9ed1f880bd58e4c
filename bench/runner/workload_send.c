// SPDX-License-Identifier: MIT
/* One message to many sockets. */

#include <sys/socket.h>
#include <sys/syscall.h>

#include "support.h"
#include "workload.h"

#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

static const char message[64] = "one message, sent to each of many sockets";
static int *senders, *receivers;

static void send_plan(struct step *steps, size_t units)
{
	senders = allocate(units, sizeof(*senders));
	receivers = allocate(units, sizeof(*receivers));
	for (size_t unit = 0; unit < units; unit++) {
		int pair[2];

		must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), "socketpair");
		senders[unit] = pair[0];
		receivers[unit] = pair[1];
		steps[unit] = STEP(SYS_sendto, batchdev_int(pair[0]), batchdev_ptr(message),
				   batchdev_int(sizeof(message)), batchdev_int(SEND_FLAGS),
				   batchdev_int(0), batchdev_int(0));
	}
}

static void send_direct(int64_t *results, size_t units)
{
	for (size_t unit = 0; unit < units; unit++)
		results[unit] = raw(send(senders[unit], message, sizeof(message), SEND_FLAGS));
}

static int send_register(struct io_uring *ring, size_t units)
{
	return io_uring_register_files(ring, senders, units);
}

static void send_queue(struct io_uring *ring, size_t units)
{
	for (size_t unit = 0; unit < units; unit++) {
		struct io_uring_sqe *sqe = next_sqe(ring);

		io_uring_prep_send(sqe, unit, message, sizeof(message), SEND_FLAGS);
		sqe->flags = IOSQE_FIXED_FILE;
		sqe->user_data = unit;
	}
}

static uint64_t send_clean_up(const int64_t *results, size_t units)
{
	uint64_t digest = 0;

	(void)results;
	for (size_t unit = 0; unit < units; unit++) {
		/* With room to see a message that was sent twice. */
		char received[2 * sizeof(message)];
		const ssize_t size =
			recv(receivers[unit], received, sizeof(received), MSG_DONTWAIT);

		digest = digest_bytes(digest, received, size > 0 ? size : 0);
	}
	return digest;
}

const struct workload workload_send = {
	.name = "send",
	.steps = 1,
	.single_shot = true,
	.plan = send_plan,
	.direct = send_direct,
	.clean_up = send_clean_up,
	.uring_queue = send_queue,
	.uring_register = send_register,
};
