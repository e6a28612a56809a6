/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FS_EXEC_H
#define FS_EXEC_H

/* Becomes the command, as the scope of that ctl's instance; or returns a status as env(1) does. */
int exec_traced(const char *ctl, char **command);

#endif
