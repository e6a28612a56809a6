// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <string.h>
#include <unistd.h>
#include <assert.h>
#include <fcntl.h>

#include "bpf/features.h"
#include "bpf/maps.h"
#include "bpf/offsets.h"
#include "kernel/modules.h"
#include "kernel/system.h"

/* A program that is loaded only to see whether the kernel takes it. */
struct trial {
	struct code code;
	struct program_kind kind;
	struct kernel *kernel;
	int word; /* on its stack, zeroed */
	int map_fd;
};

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

static int uprobes_check(struct kernel *k, struct diag *d)
{
	if (!access(UPROBE_TYPE_FILE, F_OK))
		return 0;
	return diag_fail(d, EOPNOTSUPP, 0,
			 "this kernel has no uprobes (CONFIG_UPROBE_EVENTS); "
			 "the nearest is a c probe with $ustack");
}

static int multi_check(struct kernel *k, struct diag *d)
{
	if (kernel_function_id(k, "register_fprobe_ips"))
		return 0;
	return diag_fail(d, EOPNOTSUPP, 0,
			 "this kernel has no kprobe-multi (CONFIG_FPROBE), so a glob is attached "
			 "and removed one function at a time");
}

static int uprobe_multi_check(struct kernel *k, struct diag *d)
{
	if (kernel_function_id(k, "bpf_uprobe_multi_link_attach"))
		return 0;
	return diag_fail(
		d, EOPNOTSUPP, 0,
		"this kernel has no uprobe-multi (Linux 6.6), so a glob in a file is attached "
		"and removed one function at a time");
}

static int unwind_check(struct kernel *k, struct diag *d)
{
	struct walk_offsets offsets;

	return walk_offsets_find(k, &offsets, d);
}

/* What lockdown forbids. */
static void read_try(struct trial *t)
{
	lea(&t->code, R1, FP, t->word);
	set(&t->code, R2, 8);
	set(&t->code, R3, 0);
	call(&t->code, BPF_FUNC_probe_read_kernel);
}

static void fentry_try(struct trial *t)
{
	t->kind.type = BPF_PROG_TYPE_TRACING;
	t->kind.attach_type = BPF_TRACE_FENTRY;
	t->kind.attach_btf_id = kernel_function_id(t->kernel, "vfs_read");
}

static void atomics_try(struct trial *t)
{
	set(&t->code, R1, 1);
	atomic(&t->code, BPF_XCHG, FP, t->word, R1);
}

/* With no BTF, the programs do without it. */
static void task_try(struct trial *t)
{
	if (kernel_has_btf(t->kernel))
		call(&t->code, BPF_FUNC_get_current_task_btf);
}

static void map_try(struct trial *t, int type, size_t word_size, size_t entries)
{
	struct diag ignored;

	t->map_fd = map_create(type, "tracefs_check", word_size, word_size, entries, 0, &ignored);
	map_handle(&t->code, R1, t->map_fd);
}

static void ringbuf_try(struct trial *t)
{
	map_try(t, BPF_MAP_TYPE_RINGBUF, 0, getpagesize());
	set(&t->code, R2, BPF_RB_AVAIL_DATA);
	call(&t->code, BPF_FUNC_ringbuf_query);
}

static void callback_try(struct trial *t, int helper)
{
	callback_address(&t->code, R2, CALLBACK_OWN);
	set(&t->code, R3, 0);
	set(&t->code, R4, 0);
	call(&t->code, helper);
	leave(&t->code, 0);
	callback_here(&t->code, CALLBACK_OWN);
}

static void loop_try(struct trial *t)
{
	set(&t->code, R1, 1);
	callback_try(t, BPF_FUNC_loop);
}

static void map_walk_try(struct trial *t)
{
	map_try(t, BPF_MAP_TYPE_HASH, sizeof(u32), 1);
	callback_try(t, BPF_FUNC_for_each_map_elem);
}

static void snprintf_try(struct trial *t)
{
	lea(&t->code, R1, FP, t->word);
	set(&t->code, R2, 8);
	constant_address(&t->code, R3, "", 1);
	set(&t->code, R4, 0);
	set(&t->code, R5, 0);
	call(&t->code, BPF_FUNC_snprintf);
}

static void func_ip_try(struct trial *t)
{
	t->kind.type = BPF_PROG_TYPE_KPROBE;
	call(&t->code, BPF_FUNC_get_func_ip);
}

static void func_arg_try(struct trial *t)
{
	fentry_try(t);
	set(&t->code, R2, 0);
	lea(&t->code, R3, FP, t->word);
	call(&t->code, BPF_FUNC_get_func_arg);
}

static const struct row {
	const char *name;
	const char *gives;
	enum {
		OPTIONAL,
		TO_MOUNT,
		BASIC, /* every probe's program needs it */
		KIND, /* of probe, and so of no use without the basics */
	} role;
	/* It has the one or the other, or both. */
	int (*check)(struct kernel *k, struct diag *d);
	void (*try)(struct trial *t);
	/* What a kernel lacks that rejects the trial; NULL where its own words say more. */
	const char *lack;
	int helpers[2]; /* a program that calls one of these needs it */
} features[FEATURES] = {
	{ "root", "may mount", TO_MOUNT, .check = root_check },
	{ "fuse", "/dev/fuse is there", TO_MOUNT, .check = fuse_check },
	{ "btf", "arguments and members by name", OPTIONAL, .check = btf_check },
	{ "bpf", "tracing programs load", BASIC, .try = read_try },
	{ "module", "a mount uses transport=module, the cheaper one", OPTIONAL,
	  .check = module_feature_check },
	{ "kprobes", "p and r probes on kernel functions", KIND, .check = kprobes_check },
	{ "tracepoints", "t probes", KIND, .check = tracepoints_check },
	{ "uprobes", "p and r probes in programs and libraries", KIND, .check = uprobes_check },
	{ "fentry", "f probes", KIND, btf_check, .try = fentry_try },
	{ "atomics", "exact counts", BASIC, .try = atomics_try,
	  .lack = "BPF's fetching atomics (Linux 5.12)" },
	{ "task", "the process of a hit", BASIC, .try = task_try,
	  .lack = "bpf_get_current_task_btf (Linux 5.11)" },
	{ "ringbuf", "records without the module", BASIC, .try = ringbuf_try,
	  .lack = "BPF ring buffers (Linux 5.8)" },
	{ "loop",
	  "a filter with ~",
	  OPTIONAL,
	  NULL,
	  loop_try,
	  "bpf_loop (Linux 5.17)",
	  { BPF_FUNC_loop } },
	{ "snprintf",
	  "the type path, or a filter on a symbol's name",
	  OPTIONAL,
	  NULL,
	  snprintf_try,
	  "bpf_snprintf (Linux 5.13)",
	  { BPF_FUNC_snprintf } },
	{ "func_ip",
	  "a kretprobe, or $func in an f probe",
	  OPTIONAL,
	  NULL,
	  func_ip_try,
	  "bpf_get_func_ip (Linux 5.15)",
	  { BPF_FUNC_get_func_ip } },
	{ "func_arg",
	  "a pointer argument or $retval in an f probe",
	  OPTIONAL,
	  btf_check,
	  func_arg_try,
	  "bpf_get_func_arg (Linux 5.17)",
	  { BPF_FUNC_get_func_arg, BPF_FUNC_get_func_ret } },
	{ "map_walk",
	  "$latency or an argument in a return probe",
	  OPTIONAL,
	  NULL,
	  map_walk_try,
	  "bpf_for_each_map_elem (Linux 5.13)",
	  { BPF_FUNC_for_each_map_elem } },
	{ "multi", "wide globs attach at once", OPTIONAL, .check = multi_check },
	{ "uprobe_multi", "wide globs in a file attach at once", OPTIONAL,
	  .check = uprobe_multi_check },
	{ "unwind", "$ustack without frame pointers", OPTIONAL, unwind_check, loop_try,
	  .lack = "bpf_loop (Linux 5.17)" },
};

/* Of one row, or with NULL of all the basics together. */
static int trial_run(struct kernel *k, const struct row *only, struct diag *d)
{
	struct trial t = { .kind = { "tracefs_check", .type = BPF_PROG_TYPE_TRACEPOINT },
			   .kernel = k };
	int fd;

	t.word = frame_alloc(&t.code, 8);
	store_imm(&t.code, 8, FP, t.word, 0);
	for (const struct row *row = features; row < features + FEATURES; row++)
		if (only ? row == only : row->role == BASIC)
			row->try(&t);
	leave(&t.code, 0);
	fd = code_load(&t.code, &t.kind, d);
	if (t.map_fd > 0)
		close(t.map_fd);
	if (t.map_fd < 0)
		return system_refused(d, t.map_fd, "cannot create a BPF map");
	return fd < 0 ? fd : close(fd);
}

static int row_probe(struct kernel *k, const struct row *row, struct diag *d)
{
	if (row->check && row->check(k, d))
		return diag_code(d);
	if (!row->try || !trial_run(k, row, d))
		return 0;
	/* The verifier answers EINVAL to what it does not know. */
	if (row->lack && d->code == EINVAL && !system_lockdown())
		diag_set(d, EOPNOTSUPP, 0, "this kernel lacks %s, needed for %s", row->lack,
			 row->gives);
	return diag_code(d);
}

int feature_require(struct kernel *k, enum feature feature, struct diag *d)
{
	struct kernel_answer *answer;
	int ret;

	static_assert(FEATURES <= KERNEL_ANSWERS, "each feature has an answer");
	kernel_lock(k);
	answer = kernel_answers(k) + feature;
	if (!answer->is_known)
		answer->result = row_probe(k, &features[feature], &answer->diag);
	ret = answer->result;
	/* Running out of something says nothing about the kernel. */
	answer->is_known = !ret || ret == -EOPNOTSUPP;
	if (ret)
		*d = answer->diag;
	kernel_unlock(k);
	return ret;
}

bool feature_exists(struct kernel *k, enum feature feature)
{
	struct diag ignored;

	return !feature_require(k, feature, &ignored);
}

int features_require_basics(struct kernel *k, struct diag *d)
{
	const char *joint = "this kernel is too old: it lacks ";
	struct diag one;

	/* Together first, since each load adds to the time that a mount takes. */
	if (!trial_run(k, NULL, d))
		return 0;
	diag_set(d, EOPNOTSUPP, 0, "%s", "");
	for (int i = 0; i < FEATURES; i++) {
		if (features[i].role != BASIC || !feature_require(k, i, &one))
			continue;
		if (one.code != EOPNOTSUPP || !features[i].lack) {
			*d = one;
			break;
		}
		diag_append(d, "%s%s", joint, features[i].lack);
		joint = " and ";
	}
	return *d->text ? diag_code(d) : 0;
}

static bool code_calls(const struct code *c, int helper)
{
	vec_for_each(insn, &c->insns)
		if (insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg && insn->imm == helper)
			return true;
	return false;
}

int code_load_or_name_lack(struct kernel *k, struct code *c, const struct program_kind *kind,
			   struct diag *d)
{
	bool needs[FEATURES];
	struct diag lack;
	int fd;

	for (int i = 0; i < FEATURES; i++)
		needs[i] = code_calls(c, features[i].helpers[0]) ||
			   code_calls(c, features[i].helpers[1]);
	fd = code_load(c, kind, d);
	for (int i = 0; fd < 0 && i < FEATURES; i++) {
		if (needs[i] && feature_require(k, i, &lack) == -EOPNOTSUPP) {
			*d = lack;
			return diag_code(d);
		}
	}
	return fd;
}

bool features_print(struct text *out)
{
	struct kernel *k = kernel_new("");
	struct diag basics;
	bool has_basics, usable;

	libbpf_set_print(NULL);
	usable = has_basics = k && !features_require_basics(k, &basics);
	for (int i = 0; k && i < FEATURES; i++) {
		const struct row *row = &features[i];
		struct diag d;
		bool has = !feature_require(k, i, &d);
		const char *why = has ? row->gives : d.text;

		if (has && row->role == KIND && !has_basics) {
			has = false;
			why = basics.text;
		}
		text_printf(out, "%s %s %.*s\n", row->name, has ? "yes" : "no",
			    (int)strcspn(why, "\n"), why);
		usable &= has || row->role != TO_MOUNT;
	}
	kernel_free(k);
	return usable;
}
