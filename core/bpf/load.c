// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <sys/syscall.h>

#include "bpf/code.h"
#include "kernel/system.h"

#define LOG_SIZE (1 << 22)
#define LOG_LINES_SHOWN 12

/* The kernel takes a callback only if all functions have a type. */
static struct btf *functions_describe(struct bpf_func_info *info, u32 count)
{
	struct btf *btf = btf__new_empty();
	int result = btf ? btf__add_int(btf, "long", 8, BTF_INT_SIGNED) : -1;
	int proto = result < 0 ? -1 : btf__add_func_proto(btf, result);

	for (u32 i = 0; proto >= 0 && i < count; i++)
		info[i].type_id =
			btf__add_func(btf, i ? "tracefs_step" : "tracefs", BTF_FUNC_STATIC, proto);
	if (proto >= 0 && !btf__load_into_kernel(btf))
		return btf;
	btf__free(btf);
	return NULL;
}

int code_too_large(struct diag *d)
{
	return diag_fail(
		d, E2BIG, 0,
		"the probe is past the kernel's limit on the size of a program; split its fields or its filter over two probes");
}

void verifier_log_explain(const char *log, struct diag *d)
{
	/* Newer kernels follow the cause with pages of advice. */
	const char *end = strstr(log, "\n\nVerification failed: ") ?:
				  strstr(log, "\nprocessed ")	   ?:
								     strchr(log, '\0');
	const char *start = end;

	for (int lines = 0; start > log && lines < LOG_LINES_SHOWN && end - start < 1500; start--)
		lines += start[-1] == '\n' && start != end;
	start += start > log;
	diag_append(d, "\n%.*s", (int)(end - start), start);
}

static int refusal_explain(const struct code *c, const struct program_kind *kind,
			   struct bpf_prog_load_opts *options, int error, struct diag *d)
{
	char *log;
	int fd;

	if (error == -E2BIG || error == -ERANGE)
		return code_too_large(d);
	log = calloc(1, LOG_SIZE);
	options->log_buf = log;
	options->log_size = log ? LOG_SIZE : 0;
	options->log_level = !!log;
	fd = bpf_prog_load(kind->type, kind->name, "GPL", c->insns.items, c->insns.count, options);
	fd_close(&fd);
	system_refused(d, error, "the kernel refused the probe's program");
	if (log && strstr(log, "is too complex")) {
		code_too_large(d);
	} else if (log && skip_prefix(log, "0: ") && !system_lockdown()) {
		diag_set(
			d, EINVAL, 0,
			"the verifier rejected the program that tracefs made; please report this as a bug");
		verifier_log_explain(log, d);
	} else if (log && *log) {
		verifier_log_explain(log, d);
	}
	free(log);
	return diag_code(d);
}

int code_load(const struct code *c, const struct program_kind *kind, struct diag *d)
{
	struct bpf_func_info info[1 + CALLBACKS_MAX] = {};
	int fd_array[] = { 0, kind->kfunc_btf_fd }, fd;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = kind->attach_type,
		    .prog_flags = kind->type == BPF_PROG_TYPE_SYSCALL ? BPF_F_SLEEPABLE : 0,
		    .attach_btf_id = kind->attach_btf_id, .attach_btf_obj_fd = kind->attach_btf_fd,
		    .fd_array = kind->kfunc_btf_fd ? fd_array : NULL);
	struct btf *btf = NULL;
	u32 function_count = 1;

	for (const struct callback *callback = c->callbacks; callback->function; callback++)
		if (c->labels.items[callback->start] >= 0)
			info[function_count++].insn_off = c->labels.items[callback->start];
	if (function_count > 1) {
		btf = functions_describe(info, function_count);
		if (!btf)
			return system_refused(d, errno, "cannot load the program's BTF");
		options.prog_btf_fd = btf__fd(btf);
		options.func_info = info;
		options.func_info_cnt = function_count;
		options.func_info_rec_size = sizeof(*info);
	}
	fd = bpf_prog_load(kind->type, kind->name, "GPL", c->insns.items, c->insns.count, &options);
	if (fd < 0)
		fd = refusal_explain(c, kind, &options, fd, d);
	btf__free(btf);
	return fd;
}

/* This makes the system call itself: Debian 12's libbpf lacks uprobe links and sessions. */
int multi_link_make(int program_fd, const struct multi_link *l)
{
	struct {
		u32 program_fd, target_fd, type, flags;
		union {
			struct {
				u32 flags, count;
				const void *names, *addresses, *cookies;
			} kernel;
			struct {
				const void *path, *offsets, *semaphores, *cookies;
				u32 count, flags;
			} file;
		};
	} attr;
	int fd;

	memset(&attr, 0, sizeof(attr));
	attr.program_fd = program_fd;
	attr.type = l->type;
	if (l->path)
		attr.file = (typeof(attr.file)){ l->path,    l->places, l->semaphores,
						 l->cookies, l->count,	l->at_return };
	else
		attr.kernel = (typeof(attr.kernel)){ l->at_return, l->count, l->names, l->places,
						     l->cookies };
	fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	return fd < 0 ? -errno : fd;
}

/* Returns zeros if the descriptor is not a program's. */
static struct bpf_prog_info program_info(int fd)
{
	struct bpf_prog_info info = {};

	if (fd >= 0)
		bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) });
	return info;
}

u64 program_missed(int fd)
{
	return program_info(fd).recursion_misses;
}

size_t program_bytes(int fd)
{
	struct bpf_prog_info info = program_info(fd);
	size_t page = getpagesize();

	if (!info.id)
		return 0;
	/* The program's description and its constants take one more page. */
	return ALIGN(info.xlated_prog_len, page) + ALIGN(info.jited_prog_len, page) + page;
}
