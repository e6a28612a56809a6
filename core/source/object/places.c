// SPDX-License-Identifier: GPL-2.0-only
/* Attaches each program of an object to the place that its section names. */
#include "kernel/tracepoints.h"
#include "source/attachment.h"
#include "source/object/object.h"
#include "source/uprobe/file.h"

/*
 * libbpf would put a breakpoint on any instruction, and replace return addresses. So uprobe and
 * USDT programs are resolved and attached as p and r probes are.
 */
struct file_program {
	struct file_program *next;
	struct definition def;
	struct resolution resolution;
};

/* Refuses a moved breakpoint that hides an argument or its memory: the program may read any. */
static int places_check(const struct attachment *a, struct diag *d)
{
	u64 arguments = 0;

	for (u32 slot = 0; slot < ARCH_REGISTER_ARGS; slot++)
		arguments |= REGISTER_BIT(arch_argument_offset(slot));
	for_each_site(site, a) {
		const struct user_place *place = site->place;

		if (!a->def->is_return && (place->has_stored || (place->changed & arguments)))
			return diag_fail(
				d, EINVAL, 0,
				"no probe can go on the first instruction of %s, which changes what the program may read",
				site->name);
		if (place->lacks_base)
			return diag_fail(
				d, EINVAL, 0,
				"the note of %s has no base, and libbpf would misplace it; use a u probe",
				site->name);
	}
	return 0;
}

static int program_resolve(struct object *o, struct file_program *p, const char *section,
			   struct diag *d)
{
	const struct source *source = skip_prefix(section, "usdt") ? &source_usdt : &source_uprobe;
	struct resolver r = { &p->def,	o->attacher, o->attacher->kernel,
			      o->arena, d,	     .result = &p->resolution };
	char *target = arena_strdup(o->arena, strchr(section, '/') + 1);

	p->def = (struct definition){ source, skip_prefix(section, "uretprobe"), .name = "",
				      .omits_clones = true };
	if (skip_prefix(section, "uprobe.session"))
		return diag_fail(
			d, EOPNOTSUPP, 0,
			"a session replaces return addresses; use a uprobe and a uretprobe");
	if (!target || !(target = source->expand(target, o->arena)))
		return diag_no_memory(d);
	if (source->parse(&p->def, target, d) || source->resolve(&r))
		return diag_code(d);
	if (r.first_refusal.code && (source == &source_usdt || !p->resolution.attachment_count))
		return sites_refuse(&r);
	for_each_attachment(a, &p->resolution)
		if (places_check(a, d))
			return diag_code(d);
	return 0;
}

/* For a USDT program, this only checks that libbpf can attach it. */
static int file_program_attach(struct object *o, struct bpf_program *program,
			       const struct arming *given, struct diag *d)
{
	struct file_program *p = arena_new(o->arena, struct file_program);
	struct arming arming = *given;
	int ret;

	if (!p)
		return diag_no_memory(d);
	*p = (struct file_program){ o->file_programs, .resolution = RESOLUTION_INIT };
	o->file_programs = p;
	ret = program_resolve(o, p, bpf_program__section_name(program), d);
	arming.resolution = &p->resolution;
	for_each_attachment(a, &p->resolution) {
		if (ret || p->def.source != &source_uprobe)
			break;
		a->hook.handover_fd = bpf_program__fd(program);
		a->hook.kind.attach_type = bpf_program__expected_attach_type(program);
		ret = attachment_attach(a, &arming, d);
	}
	/* Nobody follows an object's files, so a lease would only keep a writer waiting. */
	resolution_files_close(&p->resolution);
	return ret;
}

static int place_attach(struct object *o, struct bpf_program *program, const struct arming *arming,
			struct diag *d)
{
	const char *section = bpf_program__section_name(program),
		   *name = bpf_program__name(program);
	enum bpf_prog_type type = bpf_program__type(program);
	struct diag cause;
	int ret;

	if (type == BPF_PROG_TYPE_KPROBE && *section == 'u') {
		if (file_program_attach(o, program, arming, &cause))
			return target_fail(o->def, d, cause.code, "cannot attach %s to \"%s\": %s",
					   name, section, cause.text);
		/* Only libbpf can tell a USDT program where its arguments are. */
		if (!skip_prefix(section, "usdt"))
			return 0;
	}
	libbpf_log_begin();
	if (type == BPF_PROG_TYPE_TRACEPOINT) {
		/* libbpf would look for the event in a mounted tracefs, and there may be none. */
		int id = event_id(kernel_tracefs(o->attacher->kernel, d), strchr(section, '/') + 1,
				  ".");

		ret = event_attach(&o->attachment, id, bpf_program__fd(program));
	} else {
		struct bpf_link **link = vec_push(&o->links);

		if (!link)
			return diag_no_memory(d);
		*link = bpf_program__attach(program);
		ret = *link ? 0 : -errno;
	}
	if (!ret)
		return 0;
	diag_set_errno(d, ret, "cannot attach %s to \"%s\"", name, section);
	diag_append(d, "; a ? before its section leaves it out");
	d->column = o->def->target_column;
	return libbpf_log_explain(d);
}

int places_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object_of(a)->bpf)
		if (bpf_program__autoload(program) && program_has_place(program) &&
		    place_attach(object_of(a), program, arming, d))
			return diag_code(d);
	return 0;
}

void places_detach(struct attachment *a, const struct attacher *attacher)
{
	struct object *o = object_of(a);

	for (; o->file_programs; o->file_programs = o->file_programs->next) {
		for_each_attachment(each, &o->file_programs->resolution)
			attachment_detach(each, attacher);
		resolution_release(&o->file_programs->resolution);
	}
	vec_for_each(link, &o->links)
		bpf_link__destroy(*link);
	vec_free(&o->links);
}
