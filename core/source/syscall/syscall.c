// SPDX-License-Identifier: GPL-2.0-only
/* An s probe traces system calls, each as one hit at its return. */
#include <bpf/bpf.h>
#include <fnmatch.h>

#include "bpf/features.h"
#include "source/syscall/internal.h"

#define GLOB_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_*?[]!^-,"
/* Each kprobe takes a grace period to remove. */
#define FUNCTIONS_MAX 12
/* A call's fields are its arguments, "ret" and "latency", and for an unknown call "nr". */
#define CALL_FIELDS_MAX (SYSCALL_ARGUMENTS + 3)
#define TIME_BYTES 16

/* Each call has such an attachment. The first of a target has the programs. */
struct call_site {
	struct attachment attachment;
	struct prototype prototype; /* it has only the decoders that the plan needs */

	/* Only a target's first attachment has these. */
	const struct catalog *catalog;
	struct syscall_spec *spec;
	struct call_hook hooks[CALL_ENDS];
};

struct call_context {
	struct site_context context;
	struct prototype prototype;
	const struct call_context *all; /* those of all the target's calls */
	size_t all_count;
	bool is_used[SYSCALL_ARGUMENTS];
	struct layout record;
	const char *names[CALL_FIELDS_MAX];
};

static struct call_site *call_site_of(const struct attachment *a)
{
	return container_of(a, struct call_site, attachment);
}

static struct call_context *context_of(struct checker *c)
{
	return container_of(c->site, struct call_context, context);
}

static int syscall_parse(struct definition *def, char *word, struct diag *d)
{
	def->target = word;
	if (!globs_have_gap(word) && !word[strspn(word, GLOB_CHARACTERS)])
		return 0;
	return target_fail(def, d, EINVAL,
			   "name system calls or globs of them, with commas and no blanks between, "
			   "as in open*,close");
}

static int globs_check(struct resolver *r, const struct catalog *catalog)
{
	const char *list = r->def->target, *rest = list;
	char glob[LIMIT_LINE];

	for (const char *start = rest; glob_next(&rest, glob); start = rest) {
		struct suggestion near = suggestion_for(skip_prefix(glob, "sys_") ?: glob);
		bool matches = false;

		for (size_t i = 0; !matches && i < catalog->count; i++)
			matches = !fnmatch(glob, catalog->names[i], 0);
		if (matches)
			continue;
		for (size_t i = 0; i < catalog->count; i++)
			suggestion_offer(&near, catalog->names[i]);
		diag_set(r->d, ENOENT, r->def->target_column + (int)(start - list),
			 "no system call \"%s\"", glob);
		return suggestion_add(&near, r->d);
	}
	return 0;
}

static const struct node *call_word(struct checker *c, size_t i)
{
	struct node word = { NODE_KEPT_WORD, .size = sizeof(u64), .keeper = KEPT_BY_CALL };

	word.number = offsetof(struct capture, words[i]);
	return node_new(c->arena, word);
}

static int call_field(struct checker *c, size_t i, int column, struct operand *out)
{
	struct call_context *call = context_of(c);
	const struct field *f = &call->record.fields[i];

	if (f->offset == offsetof(struct capture, latency)) {
		*out = operand_of_time(c, NODE_LATENCY);
		return 0;
	}
	*out = operand_of_kept(c, f, KEPT_BY_CALL);
	if (field_is_number(f))
		out->node = node_cast(c->arena, out->node, f->size, f->is_signed);
	if (i < call->prototype.count && call->prototype.parameters[i].decoder) {
		call->is_used[i] = true;
		out->undecoded = f->path ? out->node : call_word(c, i);
	}
	return 0;
}

static int call_argument(struct checker *c, u32 slot, int column, struct operand *out)
{
	size_t count = context_of(c)->prototype.count;

	if (slot >= count)
		return check_fail(c, column, "%s has %zu argument%s, so there is no $arg%u",
				  c->site->name, count, count == 1 ? "" : "s", slot + 1);
	out->node = call_word(c, slot);
	return 0;
}

static bool other_sites_have(struct checker *c, const char *field)
{
	const struct call_context *call = context_of(c);

	for (size_t i = 0; i < call->all_count; i++)
		if (layout_field(&call->all[i].record, field))
			return true;
	return false;
}

static void view_add(struct layout *view, const char *name, const struct type *type, size_t offset)
{
	struct field *f = &view->fields[view->field_count++];

	*f = field_of_type(type, sizeof(u64));
	f->name = name;
	f->offset = offset;
}

/* Returns the field for a parameter in the capture, as a word or by its decoder. */
static struct field parameter_field(const struct parameter *p, size_t i, bool is_decoded)
{
	size_t slot = offsetof(struct capture, slots[p->slot]);
	struct field f = p->word;
	const struct type *type;

	f.offset = offsetof(struct capture, words[i]);
	if (!is_decoded || !p->decoder)
		return f;
	type = p->decoder->type ? type_find(p->decoder->type) : &type_timeval;
	if (type->flags & TYPE_DESCRIPTOR) {
		f.type = type;
		f.path = slot;
	} else {
		f = field_at_reference(type, slot);
		f.name = p->word.name;
	}
	return f;
}

/* Lays out the capture as that call's, in progress or after its return. */
static int view_make(struct resolver *r, const struct prototype *p, bool is_open,
		     struct layout *view)
{
	struct field *fields = arena_alloc(r->arena, CALL_FIELDS_MAX * sizeof(*fields));
	/* The sites of a table or a span must agree on their types. */
	bool is_address = word_is_in(p->name, "mmap old_mmap mremap brk shmat") &&
			  actions_make_records(&r->def->clauses.actions);

	if (!fields)
		return diag_no_memory(r->d);
	*view = (struct layout){ fields,
				 p->count,
				 .size = sizeof(struct capture),
				 .probe = r->def->name,
				 .site = p->name,
				 .since = offsetof(struct capture, since) };
	for (size_t i = 0; i < p->count; i++)
		fields[i] =
			parameter_field(&p->parameters[i], i,
					!is_open || p->parameters[i].fill_time != FILLED_AT_RETURN);
	if (streq(p->name, UNKNOWN_CALL))
		view_add(view, "nr", type_find("s32"), offsetof(struct capture, number));
	if (is_open || (p->flags & ROW_NEVER_RETURNS))
		return 0;

	view_add(view, "ret", is_address ? &type_error_pointer : type_find("errno"),
		 offsetof(struct capture, result));
	view_add(view, "latency", type_find("u64"), offsetof(struct capture, latency));
	fields[view->field_count - 1].is_duration = true;
	view->has_latency = true;
	view->latency = offsetof(struct capture, latency);
	view->start = offsetof(struct capture, start);
	return 0;
}

/* Only what the plan reads is captured, and only what the entry knows shows in "open". */
static int site_finish(struct resolver *r, const struct call_context *call)
{
	struct attachment *a = r->result->attachments[r->result->attachment_count - 1];
	struct prototype *p = &call_site_of(a)->prototype;

	*p = call->prototype;
	for (size_t i = 0; i < p->count; i++) {
		if (!a->plan->is_prefilled && !call->is_used[i])
			p->parameters[i].decoder = NULL;
		if (p->parameters[i].decoder)
			r->result->call_bytes = CAPTURE_BYTES;
	}
	a->in_progress = arena_new(r->arena, struct layout);
	return a->in_progress ? view_make(r, p, true, a->in_progress) : diag_no_memory(r->d);
}

static int call_add(struct resolver *r, struct call_context *call)
{
	static const struct node row = { NODE_SAVED, .number = SAVED_ROW };
	static const struct node result = { NODE_KEPT_WORD,
					    .number = offsetof(struct capture, result),
					    .size = sizeof(u64), .keeper = KEPT_BY_CALL };
	const struct prototype *p = &call->prototype;
	const struct site site = { .name = p->name };

	call->context = (struct site_context){
		.name = p->name,
		.traits = SITE_OF_SYSCALL | SITE_HAS_USER_POINTERS,
		.result = p->flags & ROW_NEVER_RETURNS ? NULL : &result,
		.name_at = &row,
		.record = &call->record,
		.other_sites_have = other_sites_have,
		.argument = call_argument,
		.fields = call->names,
		.field_count = call->record.field_count,
		.default_count = p->count + streq(p->name, UNKNOWN_CALL),
		.field = call_field,
	};
	for (size_t i = 0; i < call->record.field_count; i++)
		call->names[i] = call->record.fields[i].name;
	if (call->all_count > 1)
		call->context.traits |= SITE_AMONG_OTHERS;
	if (p->flags & ROW_EXECS)
		call->context.traits |= SITE_AFTER_EXEC;
	if (r->def->clauses.actions.begun.name)
		call->context.traits |= SITE_RECORDS_FIELDS;
	return site_try(r, &site, &call->context) ? site_skip(r, &site) : site_finish(r, call);
}

static int calls_add(struct resolver *r, const struct catalog *catalog)
{
	struct call_context *all = calloc(catalog->count, sizeof(*all));
	int ret = all ? 0 : diag_no_memory(r->d);
	size_t count = 0;

	for (size_t i = 0; !ret && i < catalog->count; i++) {
		struct call_context *call = &all[count];

		if (!globs_match(r->def->target, catalog->names[i]))
			continue;
		ret = prototype_find(r, catalog->names[i], &call->prototype) ?:
			      view_make(r, &call->prototype, false, &call->record);
		count++;
	}
	for (size_t i = 0; !ret && i < count; i++) {
		all[i].all = all;
		all[i].all_count = count;
		ret = call_add(r, &all[i]);
	}
	free(all);
	return ret;
}

/* Tells whether a value is made only of constants, the call's name, and who makes the call. */
static bool is_about_caller(const struct node *n)
{
	if (n->kind == NODE_HELPER)
		return n->number == BPF_FUNC_get_current_pid_tgid ||
		       n->number == BPF_FUNC_get_current_cgroup_id;
	if (n->kind == NODE_TEXT_TEST)
		return is_about_caller(n->test->subject.node);
	if (n->kind == NODE_BITS || n->kind == NODE_CGROUP_NAME || node_is_condition(n))
		return is_about_caller(n->left) && (!n->right || is_about_caller(n->right));
	return n->kind == NODE_CONSTANT || n->kind == NODE_SAVED || n->kind == NODE_COMM;
}

static bool plan_only_counts(const struct plan *plan)
{
	const struct actions *a = plan->actions;

	for (size_t i = 0; i < plan_stored_count(plan); i++)
		if (!is_about_caller(plan->stored[i].node))
			return false;
	return a->aggregate == AGGREGATE_COUNT && !actions_use_spans(a) && !a->stop &&
	       !a->one_cpu && (!plan->filter || is_about_caller(plan->filter));
}

/* Decides which calls are hits at their entry, and which ends get kprobes. */
static void hooks_choose(struct resolver *r, struct call_site *first)
{
	/* The probes of a span must run in their order, and so be on one hook. */
	bool may_probe = feature_exists(r->kernel, FEATURE_KPROBES) && !budget_is_short() &&
			 !actions_use_spans(&r->def->clauses.actions);
	bool is_probed[CALL_ENDS] = { may_probe, may_probe };
	struct syscall_spec *spec = first->spec;

	spec->only_counts = true;
	for_each_attachment(a, r->result)
		spec->only_counts &= plan_only_counts(a->plan);
	for_each_attachment(a, r->result) {
		struct prototype *p = &call_site_of(a)->prototype;

		if (spec->only_counts && !(p->flags & ROW_EXECS))
			p->flags |= ROW_ONLY_COUNTED;
		spec->any_returns |= !(p->flags & ROW_HITS_AT_ENTRY);
		for (int end = 0; end < (p->flags & ROW_HITS_AT_ENTRY ? ON_RETURN : CALL_ENDS);
		     end++)
			is_probed[end] = is_probed[end] &&
					 prototype_functions_add(r, p, &first->hooks[end]);
	}
	for (int end = 0; end < CALL_ENDS; end++)
		if (!is_probed[end] || first->hooks[end].count > FUNCTIONS_MAX)
			first->hooks[end].count = 0;
	if (spec->only_counts && !spec->any_returns)
		r->result->call_bytes = 0;
}

static int syscall_resolve(struct resolver *r)
{
	struct catalog *catalog = arena_new(r->arena, struct catalog);
	struct syscall_spec *spec = arena_new(r->arena, struct syscall_spec);
	struct call_site *first;

	if (!catalog || !spec)
		return diag_no_memory(r->d);
	r->result->call_bytes = sizeof(struct capture);
	/* A task starts with its thread_info. */
	spec->capture.thread_flags =
		kernel_offset(r->kernel, "thread_info", ARCH_SYSCALL_32_MEMBER, r->d);
	if (spec->capture.thread_flags < 0 || catalog_read(r, catalog) || globs_check(r, catalog) ||
	    calls_add(r, catalog))
		return diag_code(r->d);
	if (!r->result->attachment_count)
		return 0;
	first = call_site_of(r->result->attachments[0]);
	first->catalog = catalog;
	first->spec = spec;
	hooks_choose(r, first);
	return 0;
}

static int syscall_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	bool is_raw = !feature_exists(arming->attacher->kernel, FEATURE_PREEMPTIBLE_SYSCALLS);
	size_t each = RETURN_SLOT_BYTES + arming->maps.instance->host->cpu_count * sizeof(u64);

	/*
	 * While a task is preempted in a raw program, the others' calls on its CPU would be missed.
	 * The tracepoints' events cost more, but are not preempted.
	 */
	a->hook = (struct hook){
		.kind.type = is_raw ? BPF_PROG_TYPE_RAW_TRACEPOINT : BPF_PROG_TYPE_TRACEPOINT,
		/* A 0 would hide the event from its other perf users. */
		.result = 1,
		.nests = true,
		.is_about_task = true,
	};
	a->outlasts_links = is_raw;
	return charge_add(&a->charge,
			  call_site_of(a)->hooks[ON_RETURN].count * LIMIT_MAXACTIVE * each,
			  "the probe", d);
}

/* Returns the number of the first plan that can serve for this one, adding it if none can. */
static int plan_share(struct syscall_spec *spec, const struct plan *plan)
{
	/* A plan that begins a span is never shared, since its code has its site's layout id. */
	for (size_t i = 0; i < spec->plans.count; i++)
		if (plan == spec->plans.items[i] ||
		    (!plan->actions->begun.name && plan_same(plan, spec->plans.items[i])))
			return (int)i;
	return vec_add(&spec->plans, plan) ?: (int)spec->plans.count - 1;
}

static int is_named(const void *name, const void *attachment)
{
	return strcmp(name, (*(struct attachment *const *)attachment)->sites[0].name);
}

static int row_add(struct syscall_spec *spec, const struct attachment *a, enum syscall_abi abi,
		   int number)
{
	const struct prototype *p = &call_site_of(a)->prototype;
	int plan = plan_share(spec, a->plan);
	struct syscall_row row = { .record_id = a->plan->layout.id,
				   .open_id = a->in_progress->id,
				   .plan = plan,
				   .flags = p->flags };
	struct syscall_32 how = {};
	bool repeats;

	snprintf(row.name, sizeof(row.name), "%s", p->name);
	if (abi != ABI_NATIVE) {
		size_t registers;

		how = syscall_32_find(abi, number);
		registers = words_fill(p, &how, row.words);
		row.flags |= ROW_OF_32_BITS;
		if (abi == ABI_SOCKETCALL && how.name)
			row.indirect_bytes = registers * sizeof(u32);
	}
	for (size_t i = 0; i < p->count; i++) {
		const struct parameter *q = &p->parameters[i];

		if (!q->decoder)
			continue;
		row.slots[q->slot] = (struct slot_recipe){ q->fill_time, i, q->decoder->measure,
							   TIME_BYTES >> how.has_short_times };
		spec->capture.slots_at_entry |= 1 << q->slot;
		spec->capture.slots_at_return |= (q->fill_time != FILLED_AT_ENTRY_ONLY) << q->slot;
	}

	/* The numbers that have no name come in long runs. */
	repeats = spec->rows.count &&
		  !memcmp(&row, &spec->rows.items[spec->rows.count - 1], sizeof(row));
	if (plan < 0 || (!repeats && vec_add(&spec->rows, row)))
		return -ENOMEM;
	spec->row_numbers[abi][number] = spec->rows.count;
	return 0;
}

/* Makes the spec's plans and rows, which the caller frees. The layouts must have their ids. */
static int spec_rows_make(const struct resolution *all, const struct catalog *catalog,
			  struct syscall_spec *spec)
{
	for (int abi = 0; abi < ABIS; abi++) {
		for (int number = 0; number < SYSCALL_NUMBERS; number++) {
			struct attachment **found = bsearch(catalog->by_number[abi][number],
							    all->attachments, all->attachment_count,
							    sizeof(struct attachment *), is_named);

			if (found && row_add(spec, *found, abi, number))
				return -ENOMEM;
		}
	}
	return 0;
}

static int syscall_load(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct call_site *site = call_site_of(a);
	struct syscall_spec *spec = site->spec;
	int ret = spec_rows_make(arming->resolution, site->catalog, spec) ? diag_no_memory(d) : 0;

	for (int end = 0; end < CALL_ENDS; end++) {
		spec->hooks[end] = a->hook;
		spec->hooks[end].kind.name = end == ON_ENTRY ? "tracefs_entry" : "tracefs_probe";
		if (site->hooks[end].count)
			spec->hooks[end].kind.type = BPF_PROG_TYPE_KPROBE;
	}
	spec->maps = &arming->maps;
	if (!ret)
		ret = a->main_fd = program_load_syscall_entry(spec, d);
	if (ret >= 0 && spec->any_returns) {
		a->entry_fd = a->main_fd;
		ret = a->main_fd = program_load_syscall_return(spec, d);
	}
	vec_free(&spec->plans);
	vec_free(&spec->rows);
	return min(ret, 0);
}

static int program_attach(struct attachment *a, struct event_group *g, int tracefs,
			  enum call_end end)
{
	int program_fd = end == ON_ENTRY && a->entry_fd >= 0 ? a->entry_fd : a->main_fd, ret = 0;
	const char *name = end == ON_RETURN ? "sys_exit" : "sys_enter";
	struct call_hook *hook = &call_site_of(a)->hooks[end];

	if (!hook->count && a->hook.kind.type == BPF_PROG_TYPE_RAW_TRACEPOINT)
		return link_add(a, bpf_raw_tracepoint_open(name, program_fd));
	if (!hook->count)
		return event_attach(a, event_id(tracefs, "raw_syscalls", name), program_fd);
	hook->event = kprobe_path(g, NULL);
	for (size_t i = 0; !ret && i < hook->count; i++)
		ret = kprobe_define(g, &hook->event, &hook->functions[i],
				    end == ON_RETURN ? LIMIT_MAXACTIVE : 0, "");
	return ret ?: event_attach(a, kprobe_id(g, &hook->event), program_fd);
}

static int syscall_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	int tracefs = kernel_tracefs(arming->attacher->kernel, d), ret = 0;

	if (tracefs < 0)
		return tracefs;
	if (a->entry_fd >= 0)
		ret = program_attach(a, arming->attacher->events, tracefs, ON_RETURN);
	ret = ret ?: program_attach(a, arming->attacher->events, tracefs, ON_ENTRY);
	return ret ? attach_refused(d, ret, "the kernel refused the hooks of system calls") : 0;
}

static void syscall_detach(struct attachment *a, const struct attacher *attacher)
{
	for (int end = 0; end < CALL_ENDS; end++)
		kprobe_remove(attacher->events, &call_site_of(a)->hooks[end].event);
}

static u64 syscall_missed(const struct attachment *a, const char *event_misses)
{
	const struct event_path *event = &call_site_of(a)->hooks[ON_RETURN].event;

	return program_missed(a->entry_fd) + kprobe_misses(event_misses, event);
}

const struct source source_syscall = {
	.letter = 's',
	.traits = SOURCE_ONE_TARGET,
	.help = "s system call",
	.example = "openat",
	.attachment_size = sizeof(struct call_site),
	.parse = syscall_parse,
	.print = place_print,
	.resolve = syscall_resolve,
	.prepare = syscall_prepare,
	.load_all = syscall_load,
	.attach = syscall_attach,
	.detach = syscall_detach,
	.missed = syscall_missed,
};
