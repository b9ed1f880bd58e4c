// SPDX-License-Identifier: MIT
/* Sockets, each connected to another of the scenario's own. */

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "differential.h"

SCENARIO(connections, .observe = observe_descriptors)
{
	const struct sockaddr_un name = { AF_UNIX, "listener" };
	const long listener = OK(socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	const long first = OK(socket, AF_UNIX, SOCK_STREAM, 0);
	const long second = OK(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(name);
	const int on = 1;

	FAILS(EINVAL, socket, AF_UNIX, NO_FLAGS, 0);
	FAILS(EINVAL, listen, listener, 2);
	OK(bind, listener, &name, sizeof(name));
	FAILS(EADDRINUSE, bind, first, &name, sizeof(name));
	FAILS(ECONNREFUSED, connect, first, &name, sizeof(name));
	OK(listen, listener, 2);
	FAILS(EAGAIN, accept, listener, NULL, NULL);
	FAILS(ENOTCONN, getpeername, first, &out, &size);
	OK(connect, first, &name, sizeof(name));
	OK(connect, second, &name, sizeof(name));
	OK(accept, listener, NULL, NULL);
	FAILS(EINVAL, accept4, listener, NULL, NULL, NO_FLAGS);
	OK(accept4, listener, NULL, NULL, SOCK_NONBLOCK);
	OK(getpeername, first, &out, &size);
	SEE(size);
	OK(getsockname, listener, &out, &size);
	FAILS(EFAULT, getsockname, listener, &out, NO_MEMORY);
	OK(setsockopt, first, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on));
	FAILS(EINVAL, setsockopt, first, SOL_SOCKET, SO_PASSCRED, &on, 1);
	OK(getsockopt, first, SOL_SOCKET, SO_PASSCRED, &out, &size);
	FAILS(ENOPROTOOPT, getsockopt, first, SOL_SOCKET, NO_FLAGS, &out, &size);
	OK(shutdown, first, SHUT_WR);
	FAILS(EINVAL, shutdown, first, NO_FLAGS);
	FAILS(EPIPE, sendto, first, "late", 4, MSG_NOSIGNAL, NULL, 0);
}

SCENARIO(messages, .observe = observe_descriptors)
{
	struct iovec text = { "message", 7 }, room = { &out, 16 };
	struct mmsghdr sent[2] = { { .msg_hdr = { .msg_iov = &text, .msg_iovlen = 1 } } };
	struct mmsghdr received = { .msg_hdr = { .msg_iov = &room, .msg_iovlen = 1 } };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	const int file = make_file();

	FAILS(EFAULT, socketpair, AF_UNIX, SOCK_DGRAM, 0, NO_MEMORY);
	OK(socketpair, AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, &out);

	const int near = out.ints[0], far = out.ints[1];

	FAILS(EAGAIN, recvfrom, far, &out, 16, 0, NULL, NULL);
	OK(sendto, near, "datagram", 8, 0, NULL, 0);
	FAILS(ENOTSOCK, sendto, file, "datagram", 8, 0, NULL, 0);
	OK(recvfrom, far, &out, 4, MSG_TRUNC, NULL, NULL);
	sent[1] = sent[0];
	OK(sendmmsg, near, sent, 2, 0);
	FAILS(EFAULT, sendmmsg, near, NO_MEMORY, 2, 0);
	OK(recvmmsg, far, &received, 1, 0, NULL);
	HOLDS(sent[1].msg_len == 7 && received.msg_len == 7);
	FAILS(EBADF, recvmmsg, NO_FD, &received, 1, 0, NULL);
	OK(recvmsg, far, &received.msg_hdr, 0);
	FAILS(EAGAIN, recvmsg, far, &received.msg_hdr, 0);

	memcpy(CMSG_DATA(&rights.header), &file, sizeof(file));
	sent->msg_hdr.msg_control = received.msg_hdr.msg_control = &rights;
	sent->msg_hdr.msg_controllen = received.msg_hdr.msg_controllen = sizeof(rights);
	OK(sendmsg, near, &sent->msg_hdr, 0);
	FAILS(EFAULT, sendmsg, near, NO_MEMORY, 0);
	OK(recvmsg, far, &received.msg_hdr, MSG_CMSG_CLOEXEC);
	SEE(digest(&rights, sizeof(rights)));
}

/* When a packet arrives is not for the scenario to say, so nothing watches the descriptors. */
SCENARIO(loopback, .observe = NULL)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	const long listener = OK(socket, AF_INET, SOCK_STREAM, 0);
	const long client = OK(socket, AF_INET, SOCK_STREAM, 0);

	OK(bind, listener, &address, size);
	OK(listen, listener, 1);
	OK(getsockname, listener, &address, &size);
	if (OK(connect, client, &address, size))
		return;
	FAILS(EISCONN, connect, client, &address, size);

	const long server = OK(accept, listener, NULL, NULL);

	OK(write, client, "request", 7);
	OK(close, client);
	OK(recvfrom, server, &out, sizeof(out), MSG_WAITALL, NULL, NULL);
	OK(read, server, &out, sizeof(out));
}
