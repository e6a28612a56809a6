// SPDX-License-Identifier: GPL-2.0-only
/* A w probe is a hardware watchpoint: on each CPU, or for a program's variable on each thread. */
#include <linux/hw_breakpoint.h>

#include "base/number.h"
#include "kernel/system.h"
#include "process/debug.h"
#include "process/mappings.h"
#include "source/sampler.h"
#include "source/words.h"

#define LENGTH_MAX 8
#define NO_LATER_PROCESS "a later process is watched only if it is a fork of one that is"
#define OWN_MEMORY "is memory that the trap itself uses, so watching it could hang the machine"

struct user_variable {
	u64 address, size; /* as the file was linked */
	u64 code_shift; /* how far the addresses of its code lie above their offsets in the file */
	struct stat file;
	char path[PATH_MAX]; /* with no symbolic link */
};

struct watchpoint {
	struct sampler sampler;
	struct user_variable variable;
};

struct watch_context {
	struct site_context site;
	u64 length;
};

static bool is_in_file(const struct definition *def)
{
	return def->qualifier && *def->qualifier == '/';
}

static int watch_parse(struct definition *def, char *word, struct diag *d)
{
	char *colon, *slash;

	def->watches_reads = suffix_cut(word, ":rw");
	colon = strrchr(word, ':');
	slash = strchr(colon ?: word, '/');
	if (slash) {
		*slash++ = '\0';
		if (!number_parse(slash, &def->length) || def->length > LENGTH_MAX ||
		    __builtin_popcountl(def->length) != 1)
			return target_fail(
				def, d, EINVAL,
				"a watchpoint is [MODULE: or /PATH:]VARIABLE[/LENGTH][:rw], with a length of 1, 2, 4 or 8");
	}
	if (colon) {
		*colon = '\0';
		def->qualifier = word;
	}
	if ((colon && path_unescape(def, word, d)) || place_parse(def, colon ? colon + 1 : word, d))
		return diag_code(d);
	return colon && !def->target ? target_fail(def, d, EINVAL, "name the variable") : 0;
}

static void watch_print(const struct definition *def, struct text *out)
{
	path_print(def->qualifier ?: "", out);
	text_puts(out, def->qualifier ? ":" : "");
	place_print(def, out);
	if (def->length)
		text_printf(out, "/%llu", def->length);
	text_puts(out, def->watches_reads ? ":rw" : "");
}

static int value_check(struct checker *c, size_t i, int column, struct operand *out)
{
	u64 length = container_of(c->site, struct watch_context, site)->length;
	/* In a struct bpf_perf_event_data, the address follows the registers and the period. */
	const struct node *address = node_context_word(c->arena, ARCH_REGISTERS_SIZE + 8, 8);

	if (!ARCH_WATCHES_AFTER)
		return check_fail(
			c, column,
			"this processor traps before the access, so the new value is not known");
	*out = operand_of_number(node_load(c->arena, address, length, SPACE_BY_ADDRESS),
				 type_hex(length));
	return 0;
}

/* Tells whether the address is that of a per-CPU variable, or of one CPU's copy of it. */
static bool is_per_cpu(const struct resolver *r, const struct ksyms *all, u64 address)
{
	const struct host_maps *host = r->attacher->maps->host;
	const struct host_state *state = host->state.memory;
	const struct ksym *start = ksyms_named(all, "__per_cpu_start"),
			  *end = ksyms_named(all, "__per_cpu_end");
	const struct ksym *count = ksyms_named(all, ARCH_PREEMPT_VARIABLE ?: "") ?:
					   ksyms_named(all, ARCH_PREEMPT_STRUCT ?: "");
	u64 size = start && end ? end->address - start->address : 0;
	bool is_inside = size && address - start->address < size;

	/* The count lies a word into its struct, if it has one. */
	for (int cpu = 0; size && count && cpu < host->cpu_count; cpu++)
		is_inside |=
			address + 8 -
				(state->preempt_counts[cpu] - count->address + start->address) <
			size + 8;
	return is_inside;
}

/* Needs kernel_lock(). The size is how far it is to the next symbol. */
static int kernel_site_find(struct resolver *r, struct site *site, u64 *size)
{
	const struct definition *def = r->def;
	const struct ksym *found = NULL;
	const char *refusal = NULL;
	struct ksyms *all;

	if (kernel_symbols(r->kernel, &all, r->d))
		return diag_code(r->d);
	vec_for_each(symbol, &all->symbols) {
		if (!def->target || !ksym_is(symbol, def->qualifier, def->target))
			continue;
		if (found && found->address != symbol->address)
			refusal =
				"is the name of several variables; give its module or its address";
		found = symbol;
	}
	if (found) {
		site->address = found->address;
		site->qualifier = ksym_module(found);
		site->module = modules_list_find(kernel_modules(r->kernel), site->qualifier);
		*size = ksyms_size(all, found) ?: LENGTH_MAX;
	}
	if (def->target &&
	    (!found || (site->qualifier && (!site->module || site->module == MODULE_LOADING))))
		return target_fail(def, r->d, ENOENT, "no variable \"%s\" in %s", def->target,
				   def->qualifier ?: "this kernel or its loaded modules");
	if (is_per_cpu(r, all, site->address + site->offset))
		refusal = "is per-CPU, which " OWN_MEMORY;
	else if (streq(site->qualifier ?: "", TRACEFS_MODULE_NAME) ||
		 skip_prefix(site->name, "x86_spec_ctrl") || streq(site->name, "mds_verw_sel"))
		refusal = OWN_MEMORY;
	else if (found && kernel_function(r->kernel, site->qualifier, found->name).btf_id)
		refusal = "is a function; use a p probe";
	else if (!ARCH_WATCHES_AFTER)
		refusal = "is the kernel's, where this processor reports an access twice if an "
			  "interrupt comes first";
	else if ((s64)(site->address + site->offset) >= 0)
		refusal = "is no address of the kernel; for a program, write /PATH:VARIABLE";
	return refusal ? target_fail(def, r->d, EINVAL, "%s %s", site->name, refusal) : 0;
}

static int watch_site_add(struct resolver *r, struct site *site, u64 size)
{
	static const char *fields[] = { "value" };
	const struct definition *def = r->def;
	struct watch_context context = {
		{ site->name, .traits = SITE_HAS_REGISTERS | SITE_RECORDS_FIELDS,
		  .own_trap = IN_NMI, .fields = fields, .field_count = 1,
		  .default_count = ARCH_WATCHES_AFTER, .field = value_check },
		def->length ?: LENGTH_MAX
	};
	u64 address = site->address + site->offset;
	u64 left = size > site->offset ? size - site->offset : LENGTH_MAX;

	while (!def->length && (context.length > left || address % context.length))
		context.length /= 2;
	if (address % context.length)
		return target_fail(
			def, r->d, EINVAL,
			"0x%llx is not aligned to its length of %llu, as the processor needs; watch less",
			address, context.length);
	if (!is_in_file(def)) {
		context.site.traits |= SITE_HAS_ADDRESS;
		context.site.module = site->qualifier;
	}
	site->id = context.length;
	if (!def->length &&
	    remark_add(r, "note it watches %llu byte%s", site->id, site->id == 1 ? "" : "s"))
		return diag_code(r->d);
	return site_add(r, site, &context.site);
}

static int table_find(struct elf_file *f, u32 type, const char *name, GElf_Sym *out)
{
	return elf_variable_find(elf_table_read(f, elf_section_of_type(f, type)), name,
				 strlen(name), out);
}

static int variable_task(struct message *given, struct message *answer, struct diag *d)
{
	const char *path = message_take_string(given), *name = message_take_string(given);
	int fd = regular_file_open(path, d), count;
	struct user_variable v = {};
	struct binary binary = {};
	struct debug_file debug;
	struct elf_file f;
	GElf_Sym sym;

	if (fd < 0 || fstat(fd, &v.file) || !realpath(path, v.path))
		return fd < 0 ? fd : diag_errno(d, errno, "cannot open %s", path);
	inspector_drop_privileges();
	if (elf_file_open(&f, fd, budget_limit, path, d))
		return diag_code(d);
	count = table_find(&f, SHT_SYMTAB, name, &sym) ?: table_find(&f, SHT_DYNSYM, name, &sym);
	if (!count && debug_file_open(&debug, &f, "", path))
		count = table_find(&debug.elf, SHT_SYMTAB, name, &sym);
	if (count != 1 || binary_segments_read(&binary, &f) || !binary.code.count)
		return diag_fail(d, ENOENT, 0, "%s has %s \"%s\"; a thread's own cannot be watched",
				 path, count > 1 ? "several variables" : "no variable", name);
	v.address = sym.st_value;
	v.size = sym.st_size;
	v.code_shift = binary.code.items->address - binary.code.items->offset;
	message_put(answer, &v, sizeof(v));
	return 0;
}

static int variable_find(const char *path, const char *name, struct user_variable *out,
			 struct diag *d)
{
	struct message given = {}, answer __cleanup(message_free) = {};
	struct inspector in __cleanup(inspector_end) = {};
	const struct user_variable *found;

	message_put_string(&given, path);
	message_put_string(&given, name);
	if (inspector_run(&in, path, variable_task, &given, &answer, d))
		return diag_code(d);
	found = message_take(&answer, sizeof(*found));
	if (!found || !memchr(found->path, 0, sizeof(found->path)))
		return inspector_answer_refuse(path, d);
	*out = *found;
	return 0;
}

static int watch_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	struct site site = { def->target, def->qualifier, .offset = def->offset };
	struct user_variable v = {};
	int ret;

	if (!def->target)
		site = (struct site){ arena_printf(r->arena, "0x%llx", def->offset) ?: "",
				      .address = def->offset };
	if (is_in_file(def)) {
		ret = variable_find(def->qualifier, def->target, &v, r->d);
		site.address = v.address;
		ret = ret ?: remark_add(r, "note %s", NO_LATER_PROCESS);
		ret = ret ?: watch_site_add(r, &site, v.size);
	} else {
		hold_kernel(r->kernel);
		ret = kernel_site_find(r, &site, &v.size) ?: watch_site_add(r, &site, v.size);
	}
	for_each_attachment(a, r->result)
		container_of(a, struct watchpoint, sampler.attachment)->variable = v;
	return ret;
}

static int watch_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	bool in_file = is_in_file(a->def);

	/* In a program, the probe's own read of the value would be a hit. */
	sampler_of(a)->attr = (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = a->def->watches_reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W,
		.bp_addr = a->sites->address + a->sites->offset,
		.bp_len = a->sites->id,
		.sample_period = 1,
		.exclude_kernel = in_file && (a->def->watches_reads || !ARCH_WATCHES_AFTER),
		.inherit = in_file,
		.remove_on_exec = in_file,
	};
	return sampler_prepare(a, arming, d);
}

/* Returns 0 if the process does not run that file's code. */
static u64 variable_address_in(const struct user_variable *v, pid_t pid)
{
	struct maps_reader r = { .pid = pid };
	const struct mapping *m = &r.mapping;
	u64 address = 0;

	/* On an overlay and on btrfs, a mapping has another device than stat() gives. */
	while (maps_read(&r))
		if (!address && m->inode == v->file.st_ino &&
		    (m->device == v->file.st_dev || streq(m->path, v->path)))
			address = m->start - m->offset - v->code_shift + v->address;
	return address;
}

/* All threads are listed first, since one that starts later inherits its event. */
static int threads_watch(struct attachment *a, const struct attacher *attacher)
{
	const struct watchpoint *w = container_of(a, struct watchpoint, sampler.attachment);
	pid_list threads __cleanup(vec_free) = {}, all __cleanup(vec_free) = {};
	int ret = 0;

	if (attacher->scope_threads(attacher, &threads) != SCOPE_PID)
		ret = processes_list(&all);
	vec_for_each(pid, &all)
		if (variable_address_in(&w->variable, *pid))
			process_threads(*pid, &threads);
	vec_for_each(tid, &threads) {
		u64 address = variable_address_in(&w->variable, *tid);

		sampler_of(a)->attr.bp_addr = address + a->sites->offset;
		if (address && (!ret || ret == -ESRCH))
			ret = sampler_open(a, *tid, -1);
	}
	if (ret && ret != -ESRCH)
		return ret;
	return w->sampler.events.count ? 0 : -ESRCH;
}

static int watch_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct definition *def = a->def;
	int ret = (is_in_file(def) ? threads_watch : sampler_open_cpus)(a, arming->attacher);

	if (ret == -ESRCH)
		return target_fail(
			def, d, ESRCH,
			"no process in the scope runs %s, and only in one has %s an address; start it first",
			def->qualifier, def->target);
	if (ret == -ENOSPC)
		return target_fail(
			def, d, EBUSY,
			"the processor's watchpoints are all in use, by probes or debuggers; most have 4");
	if (ret == -EINVAL && !is_in_file(def))
		return target_fail(def, d, EINVAL, "%s " OWN_MEMORY, a->sites->name);
	return ret ? system_refused(d, ret, "the kernel refused the watchpoint") : 0;
}

static bool watch_scope_changed(struct attachment *a, const struct attacher *attacher)
{
	return !is_in_file(a->def);
}

const struct source source_watch = {
	.letter = 'w',
	.traits = SOURCE_ONE_TARGET | SOURCE_OF_FUNCTIONS | SOURCE_RENEWS,
	.help = "w watchpoint",
	.example = "VARIABLE",
	.attachment_size = sizeof(struct watchpoint),
	.parse = watch_parse,
	.print = watch_print,
	.resolve = watch_resolve,
	.prepare = watch_prepare,
	.attach = watch_attach,
	.scope_changed = watch_scope_changed,
	SAMPLER_OPERATIONS,
};
