// SPDX-License-Identifier: GPL-2.0-only
/* This is compiled twice: for the installed program, and for the one in the build folder. */
#include "run.h"

const char daemon_path[] = DAEMON_PATH, recipes_path[] = RECIPES_PATH;
