// SPDX-License-Identifier: MIT

#include "command.h"

int main(int count, char **words)
{
	return bd_command(count, words);
}
