/* SPDX-License-Identifier: GPL-2.0-only */
/* These helpers read small facts about the machine, and open perf events and BPF iterators. */
#pragma once

#include <fcntl.h>
#include <linux/perf_event.h>

#include "base/diag.h"

/* Reads as much of a file as fits, as a string, which is empty on an error. */
int system_read_start(const char *path, char *out, size_t size);

/* Returns the number that a file in /sys or /proc holds, or a negative errno. */
long system_number(const char *path);
/* Returns the inode number of a path, or with "" of the descriptor itself, or 0. */
u64 inode_at(int dir_fd, const char *path);

/* Returns "integrity" or "confidentiality" if the kernel is locked down, and otherwise NULL. */
const char *system_lockdown(void);

/* Works as diag_errno() does, and adds what is known to cause a refusal. */
int system_refused(struct diag *d, int error, const char *what);

/* Returns one more than the highest number that a CPU can ever have here. */
int cpus_possible(void);
/* Fills in online[cpus_possible()]. Returns 0 or a negative errno. */
int cpus_online(bool *online, int count);

/* Returns the descriptor or a negative errno. Sets attr->size. */
int perf_open(struct perf_event_attr *attr, pid_t pid, int cpu);
/* Calls perf_open() for an event whose program runs on every CPU, wherever it is opened. */
int perf_open_anywhere(struct perf_event_attr *attr);
/* Opens a disabled event that the thread's children inherit. Fails before Linux 6.12. */
int perf_open_inherited(u32 type, u64 config, pid_t tid);

struct bpf_link_create_opts;
/* Returns a descriptor that reads what the program writes, or a negative errno. */
int iterator_open(int program, const struct bpf_link_create_opts *options);

/*
 * Probes are skipped on a CPU until a map system call there has ended, even while its thread is
 * preempted. In between these two, where that is allowed, no ordinary task preempts the caller.
 */
int preemption_hold(void);
void preemption_release(int policy);

/* Returns when every BPF program that was running has finished. */
void programs_wait(void);

/* Returns the machine's memory, or the least limit of the cgroups that this process is in. */
u64 system_memory(void);

/* Returns 0 if the CPU is offline, and otherwise a number that differs each time it comes up. */
u64 cpu_generation(int cpu);

/* Makes now_ns() the kernel's time, also in a time namespace. Call it before starting threads. */
void clock_offset_read(void);
