/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BD_FILTER_PROOF_H
#define BD_FILTER_PROOF_H

int bd_filter_prove(void);

#endif
