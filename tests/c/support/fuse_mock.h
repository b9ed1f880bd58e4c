/* SPDX-License-Identifier: MIT */
/* The file system with quirks, in a guest. tests/fuse/quirks.h has its switches. */
#ifndef SUPPORT_FUSE_MOCK_H
#define SUPPORT_FUSE_MOCK_H

/*
 * Make the directories NAME and NAME.backing, and show the second at the first until the calling
 * thread ends: FUSE_MOCK("slow", "--slow=read"). The case moves to a mount namespace of its own,
 * so do this before it has threads. The server is its child. Needs build/tests/fuse_mock.
 */
#define FUSE_MOCK(name, ...) fuse_mock_mount(name, (const char *[]){ "", ##__VA_ARGS__, 0 } + 1)

void fuse_mock_mount(const char *name, const char *const *switches);

#endif
