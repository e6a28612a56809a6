// SPDX-License-Identifier: GPL-2.0-only
#include <assert.h>
#include <bpf/libbpf.h>

#include "bpf/features.h"
#include "bpf/code.h"
#include "bpf/programs.h"
#include "kernel/system.h"

static int root_check(struct kernel *k, struct diag *d)
{
	return geteuid() ? diag_fail(d, EPERM, 0, "only root can mount it; use sudo") : 0;
}

static int btf_check(struct kernel *k, struct diag *d)
{
	if (kernel_has_btf(k))
		return 0;
	return diag_fail(d, EOPNOTSUPP, 0,
			 "names of arguments and members, pid= and the module need a kernel with "
			 "CONFIG_DEBUG_INFO_BTF");
}

static int module_feature_check(struct kernel *k, struct diag *d)
{
	int ret = module_check(d);

	if (ret)
		diag_append(d, "; transport=ringbuf serves instead");
	return ret;
}

static int tracepoints_check(struct kernel *k, struct diag *d)
{
	return min(kernel_tracefs(k, d), 0);
}

static int kprobes_check(struct kernel *k, struct diag *d)
{
	int dir = kernel_tracefs(k, d);

	if (dir < 0 || !faccessat(dir, "kprobe_events", F_OK, 0))
		return min(dir, 0);
	return diag_fail(d, EOPNOTSUPP, 0,
			 "this kernel has no kprobes (CONFIG_KPROBE_EVENTS); the nearest is "
			 "a tracepoint, as in \"t syscalls:sys_enter_openat\", or an f probe");
}

static int unwind_check(struct kernel *k, struct diag *d)
{
	int ret = routine_check(k, "walk_step", d);

	if (ret == -EOPNOTSUPP)
		diag_append(d, "; without it $ustack follows frame pointers alone");
	return ret;
}

/* Loads a program only to see whether the kernel takes it. */
static int trial_load(struct code *c, struct program_kind kind, struct diag *d)
{
	int fd;

	kind.name = "tracefs_check";
	fd = program_link(c, 0, &kind, d);
	return fd < 0 ? fd : close(fd);
}

/* The program reads the kernel's memory, which is what lockdown forbids. */
static int bpf_check(struct kernel *k, struct diag *d)
{
	struct code c = {};

	lea(&c, R1, FP, frame_alloc(&c, 8));
	set(&c, R2, 8);
	set(&c, R3, 0);
	call(&c, BPF_FUNC_probe_read_kernel);
	return trial_load(&c, (struct program_kind){ .type = BPF_PROG_TYPE_TRACEPOINT }, d);
}

/* The helper is new in Linux 6.1, and the verifier answers EINVAL to one that it does not know. */
static int floor_check(struct kernel *k, struct diag *d)
{
	struct code c = {};
	int ret = feature_require(k, FEATURE_BPF, d);

	if (ret)
		return ret;
	call(&c, BPF_FUNC_ktime_get_tai_ns);
	ret = trial_load(&c, (struct program_kind){ .type = BPF_PROG_TYPE_TRACEPOINT }, d);
	if (ret != -EINVAL)
		return ret;
	return diag_fail(d, EOPNOTSUPP, 0,
			 "this kernel is too old: tracefs needs the BPF of Linux 6.1");
}

static int fentry_check(struct kernel *k, struct diag *d)
{
	const struct program_kind kind = { NULL, BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY,
					   .attach_btf_id = kernel_function_id(k, "vfs_read") };

	return btf_check(k, d) ?: trial_load(&(struct code){}, kind, d);
}

static int inheritance_check(struct kernel *k, struct diag *d)
{
	int fd = perf_open_inherited(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);

	if (fd == -EINVAL)
		return diag_fail(d, EOPNOTSUPP, 0, "this kernel is older than Linux 6.12");
	return fd < 0 ? system_refused(d, fd, "cannot open an inherited perf event") : close(fd);
}

static const struct row {
	const char *name, *gives; /* for --check */
	bool needs_floor;
	/* A row has at most one trial: a check, a measure, a file, a function or a member. */
	int (*check)(struct kernel *k, struct diag *d);
	int (*measure)(u64 *value, struct diag *d);
	const char *file, *function, *type, *member; /* BTF must know the last three */
	const char *lack; /* the refusal if the file or the function is missing */
	int lack_code; /* its errno, if that is not EOPNOTSUPP */
} features[FEATURES] = {
	{ "root", "may mount", .check = root_check },
	{ "fuse", "/dev/fuse is there", .file = "/dev/fuse", .lack_code = ENODEV,
	  .lack = "there is no /dev/fuse; run modprobe fuse, or give the container that device" },
	{ "btf", "arguments and members by name", .check = btf_check },
	{ "bpf", "tracing programs load", .check = bpf_check },
	{ "module", "a mount uses transport=module, the cheaper one",
	  .check = module_feature_check },
	{ "kprobes", "p and r probes on kernel functions", true, .check = kprobes_check },
	{ "tracepoints", "t probes", true, .check = tracepoints_check },
	{ "uprobes", "p and r probes in programs and libraries", true, .file = UPROBE_TYPE_FILE,
	  .lack = "this kernel has no uprobes (CONFIG_UPROBE_EVENTS); "
		  "the nearest is a c probe with $ustack" },
	{ "fentry", "f probes", true, .check = fentry_check },
	{ "atomics", "exact counts", .needs_floor = true },
	{ "task", "the process of a hit", .needs_floor = true },
	{ "ringbuf", "records without the module", .needs_floor = true },
	{ "loop", "a filter with ~", .needs_floor = true },
	{ "snprintf", "the type path, or a filter on a symbol's name", .needs_floor = true },
	{ "func_ip", "a kretprobe, or $func in an f probe", .needs_floor = true },
	{ "func_arg", "a pointer argument or $retval in an f probe", true, .check = btf_check },
	{ "map_walk", "$latency or an argument in a return probe", .needs_floor = true },
	{ "multi", "wide globs attach at once", .function = "register_fprobe_ips",
	  .lack = "this kernel has no kprobe-multi (CONFIG_FPROBE), so a glob is attached "
		  "and removed one function at a time" },
	{ "uprobe_multi", "wide globs in a file attach at once",
	  .function = "bpf_uprobe_multi_link_attach",
	  .lack = "this kernel has no uprobe-multi (Linux 6.6), so a glob in a file is attached "
		  "and removed one function at a time" },
	{ "unwind", "$ustack without frame pointers", true, .check = unwind_check },

	[FEATURE_FLOOR] = { .check = floor_check },
	[FEATURE_RETURN_POOL] = { .type = "fprobe", .member = "rethook" },
	[FEATURE_OBJPOOL] = { .type = "objpool_head", .member = "cpu_slots" },
	[FEATURE_RETURN_FRAME] = { .measure = return_frame_measure },
	[FEATURE_SESSION] = { .function = "bpf_session_is_return" },
	[FEATURE_PREEMPT_DISABLE] = { .function = "bpf_preempt_disable" },
	[FEATURE_PREEMPT_ENABLE] = { .function = "bpf_preempt_enable" },
	[FEATURE_CAST] = { .function = "bpf_rdonly_cast" },
	[FEATURE_PREEMPTIBLE_SYSCALLS] = { .function = "trace_call_bpf_faultable" },
	[FEATURE_INHERITED_UPROBES] = { .check = inheritance_check },
	[FEATURE_COUNTED_INTERRUPTS] = { .function = "_local_interrupt_enable" },
};

static int row_try(struct kernel *k, const struct row *row, u64 *value, struct diag *d)
{
	if (row->function)
		*value = kernel_function_id(k, row->function);
	if ((row->function && !*value) || (row->file && access(row->file, F_OK)))
		return diag_fail(d, row->lack_code ?: EOPNOTSUPP, 0, "%s",
				 row->lack ?: row->function);
	if (row->measure)
		return row->measure(value, d);
	if (row->member)
		return min(kernel_offset(k, row->type, row->member, d), 0);
	if (row->check && row->check(k, d))
		return diag_code(d);
	return row->needs_floor ? feature_require(k, FEATURE_FLOOR, d) : 0;
}

/* A trial may wait for a grace period, so it runs unlocked. Two trials at once do no harm. */
static struct kernel_answer answer_find(struct kernel *k, enum feature feature)
{
	struct kernel_answer answer;

	static_assert(FEATURES <= KERNEL_ANSWERS, "each feature has an answer");
	kernel_lock(k);
	answer = kernel_answers(k)[feature];
	kernel_unlock(k);
	if (answer.is_known)
		return answer;
	answer.result = row_try(k, &features[feature], &answer.value, &answer.diag);
	/* A shortage of memory or descriptors says nothing about the kernel, and is not cached. */
	answer.is_known = !answer.result || answer.result == -EOPNOTSUPP;
	hold_kernel(k);
	kernel_answers(k)[feature] = answer;
	return answer;
}

int feature_require(struct kernel *k, enum feature feature, struct diag *d)
{
	struct kernel_answer answer = answer_find(k, feature);

	if (answer.result)
		*d = answer.diag;
	return answer.result;
}

u64 feature_value(struct kernel *k, enum feature feature)
{
	return answer_find(k, feature).value;
}

bool feature_exists(struct kernel *k, enum feature feature)
{
	return !answer_find(k, feature).result;
}

bool features_print(struct text *out)
{
	struct kernel *k = kernel_new("");
	bool usable;

	if (!k)
		return false;
	libbpf_set_print(NULL);
	for (int i = 0; features[i].name; i++) {
		struct diag d;
		bool has = !feature_require(k, i, &d);
		const char *why = has ? features[i].gives : d.text;

		text_printf(out, "%s %s %.*s\n", features[i].name, has ? "yes" : "no",
			    (int)strcspn(why, "\n"), why);
	}
	usable = feature_exists(k, FEATURE_ROOT) && feature_exists(k, FEATURE_FUSE) &&
		 feature_exists(k, FEATURE_FLOOR);
	kernel_free(k);
	return usable;
}
