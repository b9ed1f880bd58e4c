// SPDX-License-Identifier: MIT

#include "explain.h"

#include <errno.h>
#include <string.h>

const char *bd_sync_explain(int error, bool is_source_top)
{
	if (error == -ENODATA && is_source_top)
		return "The source is empty, so everything would be deleted";
	if (error == -EINVAL && is_source_top)
		return "One tree is inside the other, and is not excluded";
	if (error == -EAGAIN)
		return "It changed during the run, which the next one will finish";
	if (error == -EINPROGRESS)
		return "A rename was cut short, and left a directory named .renaming*";
	if (error == -ENOTEMPTY)
		return "A directory with entries is in the way";
	if (error == -EEXIST)
		return "The name collides with another in the destination";
	return strerror(-error);
}
