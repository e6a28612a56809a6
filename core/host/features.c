// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <fcntl.h>

#include "bpf/load.h"
#include "host/features.h"
#include "kernel/kernel.h"
#include "kernel/modules.h"
#include "kernel/system.h"

static int root_check(struct kernel *k, struct diag *d)
{
	return geteuid() ? diag_fail(d, EPERM, 0, "only root can mount it; use sudo") : 0;
}

static int fuse_check(struct kernel *k, struct diag *d)
{
	if (!access("/dev/fuse", F_OK))
		return 0;
	return diag_fail(
		d, ENODEV, 0,
		"there is no /dev/fuse; run modprobe fuse, or give the container that device");
}

static int btf_check(struct kernel *k, struct diag *d)
{
	if (kernel_has_btf(k))
		return 0;
	return diag_fail(d, EOPNOTSUPP, 0,
			 "names of arguments and members, pid= and the module need a kernel with "
			 "CONFIG_DEBUG_INFO_BTF");
}

/* Loads a program that reads kernel memory, which is what lockdown forbids. */
static int program_try(struct program_kind kind, struct diag *d)
{
	struct code code = {};
	int fd;

	lea(&code, R1, FP, frame_alloc(&code, 8));
	set(&code, R2, 8);
	set(&code, R3, 0);
	call(&code, BPF_FUNC_probe_read_kernel);
	leave(&code, 0);
	kind.name = "tracefs_check";
	fd = code_load(&code, &kind, d);
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

static int bpf_check(struct kernel *k, struct diag *d)
{
	return program_try((struct program_kind){ .type = BPF_PROG_TYPE_TRACEPOINT }, d);
}

static int module_feature_check(struct kernel *k, struct diag *d)
{
	int ret = module_check(d);

	if (ret)
		diag_append(d, "; transport=ringbuf serves instead");
	return ret;
}

static int kprobes_check(struct kernel *k, struct diag *d)
{
	if (kernel_tracefs(k, d) < 0)
		return diag_code(d);
	if (!kernel_has_kprobes(k))
		return diag_fail(
			d, EOPNOTSUPP, 0,
			"p and r probes on the kernel need CONFIG_KPROBE_EVENTS; use tracepoints");
	return bpf_check(k, d);
}

static int tracepoints_check(struct kernel *k, struct diag *d)
{
	return kernel_tracefs(k, d) < 0 ? diag_code(d) : bpf_check(k, d);
}

static int uprobes_check(struct kernel *k, struct diag *d)
{
	if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		return diag_fail(d, EOPNOTSUPP, 0, "probes in programs need CONFIG_UPROBE_EVENTS");
	return bpf_check(k, d);
}

static int fentry_check(struct kernel *k, struct diag *d)
{
	struct program_kind kind = { .type = BPF_PROG_TYPE_TRACING,
				     .attach_type = BPF_TRACE_FENTRY,
				     .attach_btf_id = kernel_function_id(k, "vfs_read") };
	int ret = btf_check(k, d);

	if (ret)
		return ret;
	return program_try(kind, d);
}

static const struct feature {
	const char *name;
	int (*check)(struct kernel *k, struct diag *d);
	bool essential;
	const char *gives;
} features[] = {
	{ "root", root_check, true, "may mount" },
	{ "fuse", fuse_check, true, "/dev/fuse is there" },
	{ "btf", btf_check, false, "arguments and members by name" },
	{ "bpf", bpf_check, true, "tracing programs load" },
	{ "module", module_feature_check, false, "a mount uses transport=module, the cheaper one" },
	{ "kprobes", kprobes_check, false, "p and r probes on kernel functions" },
	{ "tracepoints", tracepoints_check, false, "t probes" },
	{ "uprobes", uprobes_check, false, "p and r probes in programs and libraries" },
	{ "fentry", fentry_check, false, "f probes" },
};

bool features_print(struct text *out)
{
	struct kernel *k = kernel_new("");
	bool usable = k;

	libbpf_set_print(NULL);
	for (size_t i = 0; k && i < ARRAY_SIZE(features); i++) {
		const struct feature *f = &features[i];
		struct diag d;
		bool has = !f->check(k, &d);
		const char *why = has ? f->gives : d.text;

		text_printf(out, "%s %s %.*s\n", f->name, has ? "yes" : "no",
			    (int)strcspn(why, "\n"), why);
		usable &= has || !f->essential;
	}
	kernel_free(k);
	return usable;
}
