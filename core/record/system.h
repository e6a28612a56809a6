/* SPDX-License-Identifier: GPL-2.0-only */
/* The print() of the types that system calls take. */
#ifndef RECORD_SYSTEM_H
#define RECORD_SYSTEM_H

#include "record/sink.h"

/* path is NULL if nothing is open under that number. */
void descriptor_print(struct sink *sink, s32 number, const char *path, size_t length);

void print_descriptor(struct sink *sink, const struct field *f, u64 value);
void print_octal(struct sink *sink, const struct field *f, u64 value);
void print_open_flags(struct sink *sink, const struct field *f, u64 value);
void print_syscall(struct sink *sink, const struct field *f, u64 value);
void print_sockaddr(struct sink *sink, const struct field *f, u64 value);
void print_timespec(struct sink *sink, const struct field *f, u64 value);
void print_timeval(struct sink *sink, const struct field *f, u64 value);

#endif
