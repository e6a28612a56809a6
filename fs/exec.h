/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

/* Becomes the command, as the scope of that ctl's instance; or returns a status as env(1) does. */
int exec_traced(const char *ctl, char **command);
