/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Output for BPF programs that tracefs loads; see tracefs-bpf(7).
 *
 * Include it after vmlinux.h or <linux/bpf.h>, and compile with
 * clang -O2 -g -target bpf. An object holds only calls to the two functions
 * below, and the daemon links in their code, for whichever transport it uses.
 * So these names, their arguments and the section are the whole ABI.
 */
#ifndef TRACEFS_TRACEFS_BPF_H
#define TRACEFS_TRACEFS_BPF_H

#define TRACEFS_BPF_OUTPUT_MAX 4096
#define TRACEFS_BPF_RAW_MAX 512
#define TRACEFS_BPF_EXTRA_MAX 128

#define TRACEFS_BPF_SECTION ".data.tracefs"

enum {
	TRACEFS_BPF_CALL_OUTPUT = 1,
	TRACEFS_BPF_CALL_RAW = 2,
	TRACEFS_BPF_CALL_EXTRA = 3,
};

/*
 * Each call has one of these in that section, followed by a value of its type.
 * The daemon learns the type from the BTF, sets the id, and makes the value a
 * mask that clears the padding.
 */
struct tracefs_call {
	unsigned int kind;
	unsigned int id;
};

#ifdef __bpf__

#define __tracefs_linked __attribute__((visibility("hidden")))

extern __tracefs_linked long tracefs_call_v1(const struct tracefs_call *call, const void *data,
					     unsigned long size, unsigned long room);
extern __tracefs_linked long tracefs_drop_v1(void);

#define __tracefs_call(which, type, data, size, room)                                  \
	({                                                                             \
		static struct {                                                        \
			struct tracefs_call call;                                      \
			type value;                                                    \
		} __tracefs_site __attribute__((section(TRACEFS_BPF_SECTION),          \
						aligned(8))) = { .call.kind = which }; \
		tracefs_call_v1(&__tracefs_site.call, data, size, room);               \
	})

#define __tracefs_typed(which, most, value)                                            \
	({                                                                             \
		_Static_assert(sizeof(*(value)) <= most, "more than " #most " bytes"); \
		__tracefs_call(which, __typeof__(*(value)), value, sizeof(*(value)),   \
			       sizeof(*(value)));                                      \
	})

/* Each gives 0, or a negative errno if the data was lost. */

/* Emits a struct, whose members become the record's fields. */
#define tracefs_output(value) \
	__tracefs_typed(TRACEFS_BPF_CALL_OUTPUT, TRACEFS_BPF_OUTPUT_MAX, value)

/* Emits bytes, which are shown as words. */
#define tracefs_output_raw(data, size)                                                       \
	({                                                                                   \
		_Static_assert(__builtin_choose_expr(__builtin_constant_p(size), size, 0) <= \
				       TRACEFS_BPF_RAW_MAX,                                  \
			       "more than TRACEFS_BPF_RAW_MAX bytes");                       \
		__tracefs_call(TRACEFS_BPF_CALL_RAW, char, data, size,                       \
			       __builtin_object_size(data, 0));                              \
	})

/* In a "run" program: adds a struct to the probe's record of this hit. */
#define tracefs_extra(value) __tracefs_typed(TRACEFS_BPF_CALL_EXTRA, TRACEFS_BPF_EXTRA_MAX, value)

/* In a "run" program: has the probe count this hit as filtered. */
#define tracefs_drop() tracefs_drop_v1()

#endif

#endif
